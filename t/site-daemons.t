#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description="Slurm's daemons reconfigure, restart or fail to answer, and no job is harmed"
CLUSTER=(--nodes 4 --gpus 2 --mocks)
SLURM_LINES='Prolog=/bin/true
BatchStartTimeout=1
MessageTimeout=10'
. "$(dirname "$0")/lib/cluster.sh"

# The check would pass after about 20 s. slurmctld considers a batch job lost after 11 s.
delay_checks() {
    fault inject n2 set-up=9
}

assert_job_ran_once() {
    wait_until 60 has_job_state "$JOB" COMPLETED && test "$(wc -l <ran)" = 1 &&
        test "$(get_job_field "$JOB" Restarts)" = 0 && assert_drained_nodes ''
}

cluster_test 'a reconfigure late in a long check that finds nothing does not requeue the job' '
    delay_checks && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker && sleep 13 &&
    scontrol reconfigure && assert_job_ran_once
'

cluster_test 'a reconfigure early in a check loses no srun' '
    delay_checks && { run_checked_job srun -N3 touch ran & } && wait_until 30 pgrep -f /nccl-check-worker &&
    sleep 1 && scontrol reconfigure && wait_until 40 test -e ran && wait $! && assert_drained_nodes ""
'

cluster_test "the script runs once when the leader's slurmd is restarted during the check" '
    delay_checks && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker && sleep 1 &&
    kill "$(cat "$CLUSTER_ROOT/n1/pid")" && sleep 13 && fault clear && start_slurmd n1 &&
    wait_until 90 is_queue_empty && has_job_state "$JOB" COMPLETED && test "$(wc -l <ran)" = 1
'

cluster_test 'an attempt that Slurm requeues during a check that passes starts no script' '
    fault inject n2 set-up=1 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker &&
    sleep 0.5 && scontrol requeue "$JOB" && wait_until 60 has_job_state "$JOB" COMPLETED &&
    test "$(wc -l <ran)" = 1 && jq -e ".response == \"requeued\"" "$CLUSTER_ROOT/state/reports/$JOB.0.json"
'

cluster_test 'a topology that cannot be read is an error, not an empty topology' '
    scontrol=$(command -v scontrol) && run_on_node n1 mount --bind /bin/false "$scontrol" &&
    test_when_finished "run_on_node n1 umount $scontrol" && fault slow n2 50 &&
    run_checked_job srun -w n[1-3] true && grep "UNKNOWN.*scontrol show topology failed" out && test -z "$(list_reserved_nodes)"
'

cluster_test 'a node is not reported as resumed while its reservations cannot be read' '
    cc -shared -fPIC "$SOURCE/t/lib/helpers/fail_rpc.c" -o /run/fail-rpc.so &&
    scontrol update NodeName=n2 State=DRAIN Reason="nccl-check: slow, job 1" &&
    { FAIL_RPC_FILE=$PWD/fail LD_PRELOAD=/run/fail-rpc.so ASAN_OPTIONS=verify_asan_link_order=0 \
        nccl-check recheck >out & } &&
    wait_until 30 pgrep -f /nccl-check-worker && touch fail && test_expect_code 3 wait $! &&
    grep "may still be reserved" out && test "$(list_reserved_nodes)" = n2 &&
    wait_until 30 is_queue_empty && nccl-check recheck && test -z "$(list_reserved_nodes)"
'

finish_cluster_tests
