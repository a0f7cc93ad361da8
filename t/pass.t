#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A healthy allocation passes, however the job is started'
CLUSTER=(--nodes 5)
. "$(dirname "$0")/lib/cluster.sh"

for nodes in 1 2 3 5; do
    cluster_test "srun on $nodes nodes prints PASS and runs its tasks" '
        run_checked_job srun -N$nodes printenv NCCL_CHECK_VERDICT &&
        test "$(grep -c "^nccl-check: PASS n" out)" = 1 &&
        test "$(grep -cx pass out)" = $nodes &&
        assert_report ".verdict == \"pass\" and (.inventory | length) == $nodes"
    '
    cluster_test "sbatch on $nodes nodes prints PASS before the script's output" '
        submit_checked_job -N$nodes && wait_until 60 has_job_state "$JOB" COMPLETED &&
        head -n 1 out | grep "^nccl-check: PASS n" && test -s ran
    '
    cluster_test "salloc on $nodes nodes prints PASS once and runs its command" '
        run_checked_job salloc -N$nodes srun touch ran &&
        test "$(grep -c "nccl-check: PASS n" out)" = 1 && test -e ran
    '
done

cluster_test 'the report has each round, with measurements that match the link rate' '
    run_checked_job srun -N4 true &&
    grep -E "allreduce [0-9.]+ GB/s \(min [0-9.]+\), alltoall [0-9.]+ GB/s \(min" out &&
    assert_report ".format == 1 and .blame == null and .culprits == [] and .rounds >= 2" &&
    assert_report "[.tests[].test] | unique == [\"allreduce\", \"alltoall\", \"rail\"]" &&
    assert_report "[.tests[] | select(.test == \"rail\" and .floor).busbw * 8000 / $CLUSTER_RATE] |
        max > 0.8 and max < 1.1" &&
    test "$(stat -c %U report.json)" = tester
'

test_expect_success 'StateDir has the same report, and the AdminComment a summary' '
    job=$(jq .job report.json) &&
    test_cmp report.json "$CLUSTER_ROOT/state/reports/$job.0.json" &&
    test "$(stat -c %U "$CLUSTER_ROOT/state/reports/$job.0.json")" = nccl-check &&
    scontrol show job "$job" | grep "AdminComment=nccl-check={.*PASS n"
'

cluster_test 'a job without the option is untouched' '
    run_as_tester srun -N2 "$GRES" sh -c "echo \$SLURM_JOB_ID \${NCCL_CHECK_VERDICT-none}" >out 2>&1 &&
    ! grep nccl-check out && job=$(awk "/ none/ {print \$1; exit}" out) && test -n "$job" &&
    test -z "$(get_job_field "$job" AdminComment)" && test ! -e "$CLUSTER_ROOT/state/reports/$job.0.json"
'

cluster_test 'a script with three sruns is checked once' '
    printf "%s\n" "#!/bin/sh" "#SBATCH --nccl-check" "srun echo one" "srun echo two" \
        "srun echo three" >script &&
    job=$(run_as_tester sbatch --parsable --wait -N2 "$GRES" --output=out script) &&
    test "$(grep -c nccl-check out)" = 1 && test "$(grep -cE "^(one|two|three)$" out)" = 6 &&
    test "$(cat "$CLUSTER_ROOT"/log/n* | grep -c "job $job: nccl-check: PASS")" = 1
'

cluster_test 'the job finds its GPUs free of our processes' '
    run_checked_job srun -N1 sh -c "! pgrep nccl-check-"
'

cluster_test 'full adds small sizes, more collectives and more peers' '
    run_checked_job srun -N3 --nccl-check=full true &&
    assert_report ".verdict == \"pass\" and ([.tests[].test] | unique | length) == 6" &&
    assert_report "([.tests[].bytes] | min) <= 4096" &&
    assert_report "[.tests[] | select(.test == \"rail\").nodes | sort] | unique | length == 3"
'

cluster_test 'a job with no GPUs prints SKIPPED, and runs' '
    run_as_tester srun -N2 --nccl-check printenv NCCL_CHECK_VERDICT >out 2>&1 &&
    grep "^nccl-check: SKIPPED .*no GPUs" out && test "$(grep -cx skipped out)" = 2
'

cluster_test 'missing --nccl-check-min-busbw cancels the job, and flags no node' '
    assert_job_stopped srun -N2 --nccl-check-min-busbw=900 && grep "requested min 900" out &&
    assert_report ".culprits == [] and .suspects == []" && assert_drained_nodes "" && test -z "$(list_reserved_nodes)" &&
    run_checked_job srun -N2 --nccl-check-min-busbw=0.001 true
'

cluster_test "a site's own AdminComment is kept" '
    submit_checked_job -N1 --hold && scontrol update JobId="$JOB" AdminComment="billing 7" &&
    scontrol release "$JOB" && wait_until 60 has_job_state "$JOB" COMPLETED &&
    scontrol show job "$JOB" | grep "AdminComment=billing 7 nccl-check={.*PASS"
'

finish_cluster_tests
