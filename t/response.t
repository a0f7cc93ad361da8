#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='The response to a job that fails its check, and the guards on drains'
CLUSTER=(--nodes 8 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

cluster_test 'a job that requires the faulty node waits, prints why, and runs once the node is resumed' '
    fault slow n2 50 && submit_checked_job -N3 -w n[1-3] && wait_until 30 grep -qs "waits for a node that it requires" out &&
    wait_until 10 has_job_state "$JOB" PENDING && test ! -e ran && assert_drained_nodes n2 &&
    fault clear && wait_until 30 are_all_nodes_idle -n n[1,3] && nccl-check recheck &&
    wait_until 60 has_job_state "$JOB" COMPLETED && test "$(cat ran)" = "n[1-3]"
'

for option in --no-requeue --nccl-check-on-fail=cancel; do
    cluster_test "with $option the job is cancelled, and its output says why" '
        fault slow n2 50 && submit_checked_job -N3 $option && wait_until 30 has_job_state "$JOB" CANCELLED &&
        grep "n2 drained" out && grep cancelled out && test ! -e ran
    '
done

cluster_test 'with on-fail=warn the job starts, and the node is still drained' '
    fault slow n2 50 && run_checked_job srun -N3 --nccl-check-on-fail=warn printenv NCCL_CHECK_VERDICT &&
    grep "warning: your job starts" out && grep -x fail out && assert_drained_nodes n2
'

cluster_test 'a task of a stopped job is refused, although the plugin is optional' '
    grep ^optional "${SLURM_CONF%/*}/plugstack.conf" &&
    job=$(run_as_tester salloc --no-shell -w n1 2>&1 | grep -oP "Granted job allocation \K\d+") &&
    run_as_tester srun --jobid="$job" true &&
    mkdir -p "$CLUSTER_ROOT/n1/run/$job" && printf "10fail\n\nlines" >"$CLUSTER_ROOT/n1/run/$job/notice" &&
    ! run_as_tester srun --jobid="$job" touch ran 2>out &&
    grep "was stopped before it started" out && test ! -e ran
'

cluster_test 'one task of an array is requeued alone' '
    fault slow n2 50 && submit_checked_job -N3 --array=1-2 && wait_until 60 is_queue_empty &&
    test "$(wc -l <ran)" = 2 && assert_drained_nodes n2 &&
    test "$(get_job_field "${JOB}_1" Restarts)$(get_job_field "${JOB}_2" Restarts)" = 10
'

cluster_test 'a job that is cancelled during its check stays cancelled' '
    fault slow n2 10 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker && scancel "$JOB" &&
    wait_until 60 is_queue_empty && has_job_state "$JOB" CANCELLED && test ! -e ran
'

cluster_test 'two slow nodes of eight are both flagged, and drained within MaxDrain' '
    fault slow n2 50 && fault slow n7 50 && assert_job_stopped srun -N8 &&
    assert_report "[.culprits[].node] == [\"n2\", \"n7\"]" && assert_drained_nodes n2 &&
    grep "n7 is faulty (MaxDrain is reached)" out &&
    append_directives MaxDrain=25% && assert_job_stopped srun -N7 && assert_drained_nodes n2,n7
'

cluster_test "a faulty node beyond MaxDrain is added to the job's own exclusions" '
    append_directives MaxDrain=0 && fault slow n2 50 && submit_checked_job -N3 -x n8 &&
    wait_until 60 has_job_state "$JOB" COMPLETED && assert_drained_nodes "" &&
    test "$(get_job_field "$JOB" ExcNodeList)" = "n[8,2]" -o "$(get_job_field "$JOB" ExcNodeList)" = "n[2,8]" &&
    ! scontrol show hostnames "$(cat ran)" | grep -x n2
'

cluster_test 'a job that cannot avoid a faulty node that stays in service starts at once' '
    append_directives MaxDrain=0 && fault slow n2 50 && submit_checked_job -N8 &&
    wait_until 90 has_job_state "$JOB" COMPLETED && test "$(get_job_field "$JOB" Restarts)" = 0 &&
    test "$(wc -l <ran)" = 1 && grep -e --exclude=n2 out
'

cluster_test 'Action=report touches no node, and stops only a job that asked' '
    append_directives "Action=report Prolog=quick" && fault slow n2 50 &&
    assert_job_stopped srun -N3 -w n[1-3] && grep "n2 is faulty (left in service" out &&
    run_as_tester srun -N3 -w n[1-3] "$GRES" touch ran 2>out && grep "nccl-check: FAIL" out &&
    test -e ran && assert_drained_nodes "" && test -z "$(list_reserved_nodes)"
'

cluster_test "an admin's own drain reason is not overwritten" '
    fault slow n2 10 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker &&
    scontrol update NodeName=n2 State=DRAIN Reason="new fans" &&
    wait_until 60 has_job_state "$JOB" COMPLETED && test "$(get_drain_reason n2)" = "new fans" &&
    test "$(get_job_field "$JOB" Restarts)" = 1
'

cluster_test 'a slow node that another job is using stops no job, and is retested once it is idle' '
    other=$(sbatch --parsable -w n2 --output=/dev/null --wrap "sleep 300") &&
    wait_until 30 has_job_state "$other" RUNNING && fault slow n2 50 &&
    run_checked_job srun -N3 -w n[1-3] touch ran && test -e ran && assert_report "[.suspects[].node] == [\"n2\"]" &&
    assert_drained_nodes "" && test -z "$(list_reserved_nodes)" &&
    scancel "$other" && wait_until 60 is_queue_empty && assert_drained_nodes n2 && test -z "$(list_reserved_nodes)"
'

has_fast_first_rail() {
    run_checked_job srun -w 'n[1-2]' true &&
        assert_report "first(.tests[] | select(.test == \"rail\" and .floor)).busbw * 8000 / $CLUSTER_RATE > 0.4"
}

# At 2M, the worker may take only one sample. The stall recurs in every job, and a busy host can
# slow one of them.
for stall in hiccup late; do
    cluster_test "a stall in one sample ($stall) does not lower the result" '
        sed -i "s/Test=rail Size=$SIZE/Test=rail Size=2M/" "$SLURM_CONF" &&
        fault inject n2 $stall && { has_fast_first_rail || has_fast_first_rail; }
    '
done

finish_cluster_tests
