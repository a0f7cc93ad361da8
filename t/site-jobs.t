#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description="A job that fails its check is the only one touched, and each start gets the site's Prolog"
CLUSTER=(--nodes 4 --gpus 2 --mocks)
SLURM_LINES='Prolog=/run/cluster/prolog
Epilog=/run/cluster/epilog
AuthInfo=cred_expire=8
PartitionName=single Nodes=ALL MaxNodes=1
#NcclCheck Prolog=quick'
. "$(dirname "$0")/lib/cluster.sh"

write_site_script prolog "echo \$SLURM_JOB_ID \$SLURMD_NODENAME >>'$PWD/prologs'"
write_site_script epilog "[ ! -e '$PWD/overwrite' ] ||" \
    "    $(command -v scontrol) update JobId=\$SLURM_JOB_ID AdminComment=site || true"

count_prologs() {
    grep -cx "$JOB $1" prologs
}

# One task of the array has the id of the whole array. Slurm gives it to the last that starts.
for node in n4 n1; do
    cluster_test "of an array, only the task on the faulty $node is cancelled" '
        fault inject $node ecc &&
        JOB=$(run_as_tester sbatch --parsable --array=1-4 --no-requeue "$GRES" -o "out.%a" \
            --wrap "sleep 3; hostname >>ran") &&
        wait_until 60 is_queue_empty && assert_drained_nodes $node && test "$(wc -l <ran)" = 3 && ! grep $node ran &&
        test "$(squeue -hrt all -j "$JOB" -o %T | sort | paste -sd,)" = CANCELLED,COMPLETED,COMPLETED,COMPLETED
    '
done

cluster_test 'sbatch --wait fails for a job that is cancelled' '
    fault inject n1 ecc && ! run_as_tester sbatch --wait --no-requeue -w n1 "$GRES" -o out --wrap "touch ran" &&
    grep "so it is cancelled" out && test ! -e ran
'

# Each launch makes slurmd sweep its cache of job ids, which it does at most once in two seconds.
cluster_test "on busy nodes, a requeued job is checked again and gets the site's Prolog" '
    other=$(sbatch --parsable -w n1,n3 -o /dev/null --wrap "while srun true; do sleep 0.2; done") &&
    wait_until 30 has_job_state "$other" RUNNING && fault inject n2 ecc && submit_checked_job -N3 &&
    wait_until 60 has_job_state "$JOB" COMPLETED && test "$(cat ran)" = "n[1,3-4]" && grep PASS out &&
    test "$(count_prologs n1) $(count_prologs n3)" = "2 2"
'

cluster_test 'requeues are bounded when the Epilog overwrites AdminComment' '
    touch overwrite && test_when_finished "rm overwrite" && append_directives Action=report &&
    fault inject n1 ecc && submit_checked_job -N4 --nccl-check-on-fail=requeue &&
    wait_until 60 has_job_state "$JOB" COMPLETED && test "$(get_job_field "$JOB" Restarts)" = 2
'

cluster_test 'a faulty node beyond MaxDrain cancels no job, and each is told how to avoid it' '
    append_directives MaxDrain=0 && fault inject n1 ecc &&
    run_as_tester sbatch --wait --no-requeue -w n1 "$GRES" -o out --wrap "touch ran" &&
    grep -e --exclude=n1 out && rm ran && run_checked_job srun -w n1 touch ran && grep -e --exclude=n1 out &&
    test -e ran && assert_drained_nodes ""
'

cluster_test 'a job does not exclude a node that its constraints need' '
    append_directives MaxDrain=0 && fault inject n2 ecc && submit_checked_job -N3 --contiguous &&
    wait_until 30 has_job_state "$JOB" COMPLETED && grep -e --exclude=n2 out && test "$(get_job_field "$JOB" Restarts)" = 0
'

cluster_test 'a faulty node beyond MaxDrain cancels a job if it delivers wrong data, or if the job has asked to be cancelled' '
    append_directives MaxDrain=0 && fault inject n1 ecc && assert_job_stopped srun -w n1 --nccl-check-on-fail=cancel &&
    fault clear && fault corrupt n2 && assert_job_stopped srun -N4 && grep -e --exclude=n2 out
'

for fault in gpus=1:gpu-missing dead-gpu:gpu-unusable; do
    cluster_test "a node is drained for ${fault#*:} by a job of one node, with no retest job" '
        fault inject n1 "${fault%:*}" && assert_job_stopped srun -p single -w n1 && assert_drained_nodes n1 &&
        assert_report ".culprits[0].cause == \"${fault#*:}\"" && ! squeue -ht all -o %j | grep nccl-check-n1
    '
done

cluster_test 'a suspect that can have no retest job cancels no job' '
    fault inject n1 driver-mismatch &&
    run_checked_job srun -p single -w n1 touch ran && test -e ran && grep -e --exclude=n1 out &&
    grep "refuses its retest job: .*MaxNodes=1" out && test -z "$(list_reserved_nodes)"
'

cluster_test 'what others write to a job during its check is kept' '
    fault inject n2 set-up=1 && submit_checked_job -N3 && wait_until 30 pgrep -f /nccl-check-worker &&
    sleep 0.5 && scontrol update JobId="$JOB" AdminComment=ticket-7 &&
    wait_until 60 has_job_state "$JOB" COMPLETED && scontrol show job "$JOB" | grep "AdminComment=ticket-7 nccl-check="
'

cluster_test "--jobid among the user's own arguments starts no second check" '
    run_checked_job srun -w n1 echo --jobid=7 && test "$(grep -c nccl-check: out)" = 1
'

cluster_test "a check inside an allocation ends before its step's credential expires" '
    { run_as_tester salloc -N3 "$GRES" sh -c "until [ -e go ]; do sleep 0.1; done; srun --nccl-check touch ran" >out 2>&1 & } &&
    wait_until 30 grep -qs PASS out && fault slow n2 1 && touch go && wait $! && test -e ran
'

cluster_test 'with SlurmComments=no, no comment is written, and a flapping node still stays drained' '
    append_directives SlurmComments=no &&
    for _ in 1 2 3; do
        fault inject n1 ecc && assert_job_stopped srun -w n1 && fault clear && wait_until 30 is_queue_empty &&
        { nccl-check recheck >recheck.out 3>&- || :; } || return
    done &&
    grep "is flapping" recheck.out && assert_drained_nodes n1 &&
    ! scontrol show node n1 | grep Comment= && ! scontrol show job "$(jq .job report.json)" | grep AdminComment=
'

cluster_test "another tool's JSON in a node's Comment stays as it is" '
    scontrol update NodeName=n1 Comment="{\"pod\":\"worker-1\"}" && fault inject n1 ecc &&
    assert_job_stopped srun -w n1 && assert_drained_nodes n1 && scontrol show node n1 | grep -x " *Comment={\"pod\":\"worker-1\"}" &&
    jq -e ".drains | length == 1" "$CLUSTER_ROOT/state/history/n1.drains"
'

cluster_test 'a node that another tool drains during its recheck is not counted as resumed' '
    scontrol update NodeName=n2 State=DRAIN Reason="nccl-check: slow, job 1" &&
    { nccl-check recheck >out & } && wait_until 30 pgrep -f /nccl-check-worker &&
    scontrol update NodeName=n2 State=DRAIN Reason=firmware && test_expect_code 3 wait $! &&
    grep "drained meanwhile: firmware" out && ! scontrol show node n2 | grep returns
'

cluster_test 'under PrivateData=jobs, other users cannot read reports and history' '
    echo PrivateData=jobs >>"$SLURM_CONF" && test_when_finished "chmod 755 $CLUSTER_ROOT/state/reports" &&
    run_checked_job srun -w n1 true && wait_until 30 is_queue_empty && nccl-check show "$(jq .job report.json)" &&
    ! run_as_tester ls "$CLUSTER_ROOT/state/reports" && ! run_as_tester ls "$CLUSTER_ROOT/state/history"
'

finish_cluster_tests
