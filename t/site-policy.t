#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Our own jobs obey accounts and limits, and say when Slurm will not run them'
CLUSTER=(--nodes 6 --switches 0 --accounting --mocks)
SLURM_LINES='PreemptType=preempt/qos
PreemptMode=CANCEL
#NcclCheck Timeout=8'
. "$(dirname "$0")/lib/cluster.sh"

sacctmgr -i add qos low &&
    sacctmgr -i add qos urgent Preempt=low &&
    sacctmgr -i add qos narrow MaxTRESPerJob=node=2 &&
    sacctmgr -i add qos few-gpus MaxTRESPerJob=gres/gpu=2 &&
    sacctmgr -i modify user tester,checker,root set QOS=normal,low,urgent,narrow,few-gpus DefaultQOS=normal &&
    sacctmgr -i add user root Account=health DefaultAccount=root QOS=normal || exit

# set_partition SETTING ORIGINAL, for the rest of the test
set_partition() {
    scontrol update PartitionName=gpu "$1" && test_when_finished "scontrol update PartitionName=gpu $2"
}

# The status must be one that fails the timer's unit. assert_refused PATTERN COMMAND...
assert_refused() {
    test_expect_code 2 nccl-check "${@:2}" >out 2>&1 && grep -E "$1" out &&
        ! grep -E '^SuccessExitStatus=.*\b2\b' "$SOURCE"/contrib/package/*.service.in
}

# assert_doctor_finds PATTERN OPTION...
assert_doctor_finds() {
    { nccl-check doctor "${@:2}" >out || :; } && grep -E "^(error|warning) +own jobs .*$1" out &&
        ! grep "install nccl-check" out
}

cluster_test 'a partition that admits only other accounts is reported, and JobAccount fixes it' '
    set_partition AllowAccounts=users,health AllowAccounts=ALL &&
    assert_refused "[Aa]ccount" scan -p gpu && assert_doctor_finds "[Aa]ccount" -p gpu &&
    append_directives JobAccount=health && nccl-check scan -p gpu && nccl-check doctor >out &&
    grep "^ok  *own jobs" out
'

for limit in narrow:node few-gpus:gres/gpu; do
    cluster_test "a QOS limit on ${limit#*:} is reported, and keeps no node quarantined" '
        append_directives "JobQOS=${limit%:*}" && assert_refused "MaxTRESPerJob=${limit#*:}=2" scan -p gpu &&
        assert_doctor_finds "MaxTRESPerJob=${limit#*:}=2" && wait_until 30 is_queue_empty &&
        fault slow n2 50 && run_checked_job srun -w n[1-4] touch ran && test -e ran &&
        grep "refuses its retest job: .*MaxTRESPerJob" out && wait_until 30 is_queue_empty && assert_no_reservation
    '
done

cluster_test "the same holds for a limit of root's default QOS" '
    sacctmgr -i modify user root set DefaultQOS=narrow QOS+=narrow &&
    test_when_finished "sacctmgr -i modify user root set DefaultQOS=normal" &&
    fault slow n2 50 && { run_checked_job srun -w n[1-4] true || :; } && test -z "$(list_reserved_nodes)" &&
    assert_refused QOSMaxNodePerJobLimit scan -p gpu
'

cluster_test 'under DisableRootJobs, JobUser runs scan, retest jobs and recheck' '
    set_partition DisableRootJobs=YES DisableRootJobs=NO &&
    assert_refused "refuses the job.*DisableRootJobs" scan -p gpu && assert_doctor_finds DisableRootJobs &&
    append_directives JobUser=checker && nccl-check scan -p gpu && fault slow n2 50 &&
    assert_job_stopped srun -w n[1-4] && wait_until 120 is_queue_empty && assert_drained_nodes n2 && fault clear &&
    nccl-check recheck && assert_drained_nodes "" && assert_no_reservation &&
    test "$(squeue -ht all -n nccl-check-n2 -u checker | wc -l)" -gt 0
'

cluster_test 'retest jobs run one after another under MaxJobs=1, and MaxSubmitJobs=1 is reported' '
    append_directives JobUser=checker && sacctmgr -i modify user checker set MaxJobs=1 &&
    test_when_finished "sacctmgr -i modify user checker set MaxJobs=-1 MaxSubmitJobs=-1 GrpTRESRunMins=cpu=-1" &&
    fault slow n2 50 && assert_job_stopped srun -w n[1-4] && wait_until 120 is_queue_empty && assert_drained_nodes n2 &&
    sacctmgr -i modify user checker set MaxSubmitJobs=1 && assert_doctor_finds MaxSubmitJobs &&
    sacctmgr -i modify user checker set MaxSubmitJobs=-1 GrpTRESRunMins=cpu=5 && assert_doctor_finds GrpTRESRunMins
'

cluster_test 'a JobUser that does not exist is reported' '
    append_directives JobUser=absent && assert_refused "JobUser=absent" scan -p gpu && assert_doctor_finds JobUser=absent
'

cluster_test "our jobs keep within the partition's MaxTime" '
    set_partition MaxTime=1 MaxTime=UNLIMITED && sed -i s/Timeout=8/Timeout=60/ "$SLURM_CONF" &&
    nccl-check scan -p gpu && assert_doctor_finds MaxTime=1
'

cluster_test 'doctor reports the limits of a partition that allow no retest job' '
    set_partition MaxNodes=2 MaxNodes=UNLIMITED && assert_doctor_finds MaxNodes=2 &&
    set_partition AllocNodes=controller AllocNodes=ALL && assert_doctor_finds AllocNodes=controller &&
    set_partition ReqResv=YES ReqResv=NO && assert_doctor_finds ReqResv
'

# is_retest_waiting_for NODE
is_retest_waiting_for() {
    squeue -ht pending -n nccl-check-n2 -o %n | xargs -r scontrol show hostnames | grep -qx "$1"
}

cluster_test 'recheck releases a suspect whose retest job has stalled since, and says why' '
    start_blocking_job --time=4 -w n[4-6] && fault slow n2 50 &&
    assert_job_stopped srun -w n[1-3] && test "$(list_reserved_nodes)" = n2 && wait_until 60 is_retest_waiting_for n4 &&
    sacctmgr -i modify qos normal set MaxTRESPerJob=node=2 &&
    test_when_finished "sacctmgr -i modify qos normal set MaxTRESPerJob=node=-1" &&
    assert_refused "n2 is released untested: .*MaxTRESPerJob" recheck && assert_no_reservation
'

cluster_test 'recheck preempts no job, though its QOS may' '
    sacctmgr -i modify user root set DefaultQOS=urgent QOS+=urgent &&
    test_when_finished "sacctmgr -i modify user root set DefaultQOS=normal" &&
    scontrol update NodeName=n2 State=DRAIN Reason="nccl-check: slow, job 1" &&
    start_blocking_job --qos=low -w n[1,3-6] && test_expect_code 3 nccl-check recheck --wait=0 &&
    has_job_state "$BLOCKING_JOB" RUNNING && assert_drained_nodes n2 && assert_no_reservation
'

finish_cluster_tests
