#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Without a topology, retest jobs release or drain each suspect'
CLUSTER=(--nodes 8 --switches 0 --mocks)
SLURM_LINES='PartitionName=small Nodes=n[1-3]
PartitionName=pairs Nodes=ALL MaxNodes=2
#NcclCheck Timeout=8'
. "$(dirname "$0")/lib/cluster.sh"

wait_for_retests() {
    wait_until 120 is_queue_empty && test -z "$(list_reserved_nodes)"
}

# Slows n2, after a check that shows that the partition can meet the thresholds.
slow_down_n2() {
    run_checked_job srun -w 'n[3-4]' true && rm out && fault slow n2 50
}

cluster_test 'a slow node is quarantined, and drained after its retest job' '
    fault slow n2 50 && assert_job_stopped srun -N4 &&
    assert_report ".blame == \"unresolved\" and [.suspects[].node] == [\"n2\"]" &&
    test "$(list_reserved_nodes)" = n2 && assert_drained_nodes "" &&
    wait_for_retests && assert_drained_nodes n2 && get_drain_reason n2 | grep "node or its uplink"
'

cluster_test 'the slow node of a two-node job is drained, and the job then runs elsewhere' '
    slow_down_n2 && submit_checked_job -N2 && wait_for_retests && assert_drained_nodes n2 &&
    has_job_state "$JOB" COMPLETED && test "$(wc -l <ran)" = 1 &&
    ! scontrol show hostnames "$(cat ran)" | grep -x n2
'

cluster_test 'the slow node is drained in a partition of only three nodes, which has no history' '
    fault slow n2 50 && run_checked_job srun -p small -w n[1-2] true && wait_for_retests && assert_drained_nodes n2
'

cluster_test 'a suspect that recovers is released' '
    fault slow n2 50 && assert_job_stopped srun -N4 && fault clear && wait_for_retests && assert_drained_nodes ""
'

cluster_test 'on a busy cluster only a repeated failure quarantines, briefly, and Slurm chooses the peers' '
    slow_down_n2 && start_blocking_job -w n[3-8] && run_checked_job srun -w n[1-2] touch ran && rm ran &&
    test -z "$(list_reserved_nodes)" && test "$(squeue -h -n nccl-check-n2 -o %Q)" = 1 &&
    assert_job_stopped srun -w n[1-2] && list_reserved_nodes | grep n &&
    end=$(scontrol show reservations | grep -oPm1 "EndTime=\K\S+") &&
    test "$(date -d "$end" +%s)" -lt "$(date -d "10 minutes" +%s)" &&
    test "$(squeue -h -n nccl-check-n2 -o %n)" = n2 && scancel "$BLOCKING_JOB" &&
    wait_for_retests && assert_drained_nodes n2
'

cluster_test 'recheck releases a suspect whose retest job requires a node that has since been drained' '
    slow_down_n2 && start_blocking_job --time=4 -w n[3-8] && assert_job_stopped srun -w n[1-2] &&
    scontrol update NodeName=n[3-8] State=DRAIN Reason=fans &&
    test_expect_code 2 nccl-check recheck >out && grep "released untested.*out of service" out && test -z "$(list_reserved_nodes)"
'

for nodes in 2 8; do
    cluster_test "a threshold too high for all nodes flags none, and a job of $nodes nodes starts at once" '
        append_directives "Test="{node,rail,allreduce}" Size=$SIZE MinBusBW=50" &&
        run_checked_job srun -N$nodes touch ran && test -e ran && assert_report ".suspects == []" &&
        test -z "$(list_reserved_nodes)" && wait_for_retests && assert_drained_nodes "" &&
        run_checked_job srun -N$nodes true && assert_report ".blame == \"site\"" &&
        test -z "$(squeue -h -u root)"
    '
done

cluster_test 'a job starts if its suspects can have no retest job' '
    slow_down_n2 && run_checked_job srun -p pairs -w n[1-2] touch ran && test -e ran &&
    grep "Slurm refuses its retest job" out && wait_for_retests
'

cluster_test 'a reservation is old enough to be ended at once' '
    slow_down_n2 && submit_time=$(date +%FT%T) && assert_job_stopped srun -w n[1-2] &&
    start=$(scontrol show reservations | grep -oPm1 "StartTime=\K\S+") && [[ $start < $submit_time ]]
'

cluster_test 'a node in a site reservation is retested inside it' '
    scontrol create reservation ReservationName=course Nodes=n[1-4] Users=tester StartTime=now Duration=60 &&
    fault slow n2 50 && assert_job_stopped srun --reservation=course -w n[1-3] && wait_for_retests && assert_drained_nodes n2
'

finish_cluster_tests
