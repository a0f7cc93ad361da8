#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description="Other ways to start a job, and a site's own Prolog"
CLUSTER=(--nodes 6 --gpus 2 --mocks)
SLURM_LINES='Prolog=/run/cluster/prolog
BatchStartTimeout=1
MessageTimeout=8'
. "$(dirname "$0")/lib/cluster.sh"

write_site_prolog() {
    write_site_script prolog "echo \$SLURMD_NODENAME >>'$PWD/prologs'" "$@"
}
write_site_prolog true

cluster_test "#SBATCH lines work, and the site's Prolog runs too" '
    printf "%s\n" "#!/bin/sh" "#SBATCH -N2 $GRES -o out" "#SBATCH --nccl-check=full" \
        "#SBATCH --nccl-check-report=report.json" >script &&
    run_as_tester sbatch -W script && grep PASS out && assert_report ".level == \"full\"" &&
    test "$(sort prologs | paste -sd,)" = n1,n2
'

cluster_test 'a job with part of a node has only its own GPUs checked, and one with none is skipped' '
    other=$(sbatch --parsable -w n1 --gres=gpu:1 -o /dev/null --wrap "sleep 300") &&
    wait_until 30 has_job_state "$other" RUNNING && run_checked_job srun -w n[1-2] --gres=gpu:1 true &&
    assert_report "[.inventory[].gpus | map(.index)] == [[1], [0]] and .verdict == \"pass\"" &&
    run_as_tester srun --nccl-check printenv NCCL_CHECK_VERDICT >out 2>&1 && grep "SKIPPED.*no GPUs" out
'

cluster_test 'a node that fails only across different rails is not drained for that' '
    other=$(sbatch --parsable -w n1 --gres=gpu:1 -o /dev/null --wrap "sleep 300") &&
    wait_until 30 has_job_state "$other" RUNNING && fault corrupt n1 &&
    assert_job_stopped srun -w n[1-3] --gres=gpu:1 && assert_drained_nodes "" &&
    assert_report "[.suspects[].node] == [\"n1\"] and .culprits == []"
'

cluster_test 'each part of a heterogeneous job is checked and can drain, and the job is only warned' '
    fault slow n5 50 && run_as_tester timeout 60 sbatch -W -o out --nccl-check -w n[1-3] "$GRES" : \
        --nccl-check -w n[4-6] "$GRES" --wrap "srun --het-group=1 touch ran" &&
    grep "PASS n\[1-3\]" out && test -e ran && assert_drained_nodes n5
'

cluster_test 'a long check does not outlast what Slurm allows a job that cannot be requeued' '
    fault slow n2 1 && submit_checked_job -N3 --no-requeue && sleep 10 && scontrol reconfigure &&
    wait_until 30 has_job_state "$JOB" COMPLETED && test -s ran
'

cluster_test 'a job that is cancelled frees its nodes without waiting for its check' '
    sed -i s/BatchStartTimeout=1/BatchStartTimeout=100/ "$SLURM_CONF" &&
    fault slow n2 1 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker && scancel "$JOB" &&
    wait_until 30 is_queue_empty && grep "was aborted" "$CLUSTER_ROOT/log/n1" && assert_drained_nodes ""
'

# As root, since only root may see which node a process is on.
for node in n1 n2; do
    cluster_test "the script and the tasks wait until the workers on their node have exited ($node)" '
        count="pgrep -c --ns \$\$ --nslist uts -x nccl-check-work; true" &&
        fault inject $node slow-exit &&
        sbatch --wait -w n1,n2 $GRES --nccl-check=quick --output=out --wrap "$count; srun sh -c ${count@Q}" &&
        grep PASS out && test "$(grep -v nccl-check out | paste -s)" = "$(printf "0\t0\t0")"
    '
done

cluster_test "with gate=script the site's Prolog starts the gate, with the job's options" '
    echo "optional $PLUGIN gate=script" >"$STACK" && ! run_checked_job srun -N2 false &&
    grep "UNKNOWN: no check ran" out &&
    write_site_prolog "exec ${PLUGIN%/*}/nccl-check-gate" && run_checked_job srun -N2 true &&
    assert_report ".verdict == \"pass\"" && rm out && fault slow n2 50 && submit_checked_job -N3 &&
    wait_until 60 has_job_state "$JOB" COMPLETED && assert_drained_nodes n2 && test "$(wc -l <ran)" = 1
'

finish_cluster_tests
