#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Our jobs preempt nobody, in a partition whose jobs may'
CLUSTER=(--nodes 6 --switches 0 --mocks)
SLURM_LINES='PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=high Nodes=ALL PriorityTier=10
#NcclCheck Timeout=8'
. "$(dirname "$0")/lib/cluster.sh"

# Slows n2, after a check that shows that the partition can meet the thresholds.
slow_down_n2() {
    run_checked_job srun -w 'n[1-2]' true && fault slow n2 50
}

cluster_test 'a retest job waits for a job on its peers that ends soon, and then drains the suspect' '
    start_blocking_job --time=4 -w n[3-6] && slow_down_n2 && assert_job_stopped srun -p high -w n[1-2] && sleep 5 &&
    has_job_state "$BLOCKING_JOB" RUNNING && scancel "$BLOCKING_JOB" &&
    wait_until 120 is_queue_empty && assert_drained_nodes n2 && assert_no_reservation
'

cluster_test 'no node is reserved to wait for a job that does not end soon' '
    start_blocking_job -w n[3-6] && slow_down_n2 && run_checked_job srun -p high -w n[1-2] true &&
    grep "peers are busy" out && assert_no_reservation && has_job_state "$BLOCKING_JOB" RUNNING
'

cluster_test 'a retest job does not wait for the next attempt of the job that flagged the suspect' '
    fault slow n2 50 && submit_checked_job -p high -w n[1-3] &&
    wait_until 120 assert_drained_nodes n2 && has_job_state "$JOB" PENDING && test ! -e ran
'

cluster_test 'a retest job does not wait inside a maintenance reservation, whose jobs ignore ours' '
    slow_down_n2 &&
    scontrol create reservation ReservationName=site Nodes=ALL Users=tester StartTime=now Duration=60 Flags=MAINT &&
    start_blocking_job --reservation=site --time=4 -w n[3-6] &&
    run_checked_job srun -p high --reservation=site -w n[1-2] true && grep Flags=MAINT out &&
    test -z "$(list_reserved_nodes)" && test -z "$(squeue -ht pending)"
'

# It stays on for the remaining tests.
start_job_submit() {
    cat >"${SLURM_CONF%/*}/job_submit.lua" <<-'END'
		function slurm_job_submit(job, partitions, uid)
		    if job.name ~= nil and job.name:find("^nccl%-check") then job.partition = "high" end
		    return slurm.SUCCESS
		end
		function slurm_job_modify(change, job, partitions, uid) return slurm.ERROR end
	END
    echo JobSubmitPlugins=lua | tee -a "$CLUSTER_ROOT/first.conf" >>"$SLURM_CONF" && restart_slurmctld
}

cluster_test 'a retest job that job_submit moves to a higher tier preempts nobody' '
    start_job_submit && start_blocking_job --time=4 -w n[3-6] && slow_down_n2 &&
    assert_job_stopped srun -w n[1-2] && sleep 5 && has_job_state "$BLOCKING_JOB" RUNNING
'

cluster_test 'a job whose exclusions job_submit refuses is requeued only twice' '
    append_directives MaxDrain=0 && fault inject n1 ecc && submit_checked_job -N1 &&
    wait_until 90 has_job_state "$JOB" COMPLETED && test "$(get_job_field "$JOB" Restarts)" = 2
'

finish_cluster_tests
