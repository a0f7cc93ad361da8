#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description="Under PrologFlags=RunInJob, the site's scripts run the gate in the job's cgroup"
CLUSTER=(--nodes 6 --gpus 2 --mocks)
SLURM_LINES='PrologFlags=RunInJob
Prolog=/run/cluster/script
Epilog=/run/cluster/script'
. "$(dirname "$0")/../contrib/lib/inside.sh"
# 24.11 has the flag, but there slurmstepd crashes on a GPU job's second node.
is_slurm_at_least 26.05 || exec echo '1..0 # SKIP RunInJob is tested from Slurm 26.05 on'
! has_cgroups_v1 || CLUSTER+=(--cgroups)
. "$(dirname "$0")/lib/cluster.sh"

write_site_script script
cluster_test 'the plugin alone starts no check, and the job and doctor say so' '
    run_as_tester srun -N2 "$GRES" --nccl-check true >out 2>&1 && grep "UNKNOWN: no check ran" out &&
    test_expect_code 1 nccl-check doctor >out && grep "under RunInJob" out
'

echo "optional $PLUGIN gate=script" >"$STACK"
write_site_script script "[ \$SLURM_SCRIPT_CONTEXT != prolog_slurmd ] || grep :devices: /proc/self/cgroup >'$PWD/cgroup'" \
    "exec ${PLUGIN%/*}/nccl-check-gate"

cluster_test 'with gate=script a job is checked' '
    run_checked_job srun -N3 printenv NCCL_CHECK_VERDICT && test "$(grep -cx pass out)" = 3 &&
    assert_report "[.inventory[].gpus | map(.index)] == [[0, 1], [0, 1], [0, 1]]" &&
    nccl-check doctor -p gpu >out && grep "trial  *PASS" out
'

[ -z "$CLUSTER_CGROUPS" ] || test_set_prereq CGROUPS
test_expect_success CGROUPS "in the job's cgroup" 'grep "/job_[0-9]*/step_extern" cgroup'

cluster_test 'a slow node is drained, and srun starts no task' '
    fault slow n2 50 && assert_job_stopped srun -N3 && assert_drained_nodes n2
'

cluster_test CGROUPS "OnDrain runs outside the job's cgroups, and outlives the job" '
    write_site_script page "sleep 3" "cat /proc/self/cgroup >\"$PWD/paged\"" && append_directives "OnDrain=$CLUSTER_ROOT/page" &&
    fault slow n2 50 && assert_job_stopped srun -N3 && wait_until 10 test -s paged && ! grep /job_ paged
'

cluster_test 'a batch job runs once, elsewhere' '
    fault slow n1 50 && submit_checked_job -N3 && wait_until 90 has_job_state "$JOB" COMPLETED && assert_drained_nodes n1 &&
    test "$(wc -l <ran)" = 1 && ! scontrol show hostnames "$(cat ran)" | grep -x n1
'

cluster_test 'a job with part of a node has only its own GPUs checked' '
    other=$(sbatch --parsable -w n1 --gres=gpu:1 -o /dev/null --wrap "sleep 300") &&
    wait_until 30 has_job_state "$other" RUNNING && run_checked_job srun -w n[1-2] --gres=gpu:1 true &&
    assert_report "[.inventory[].gpus | map(.index)] == [[1], [0]] and .verdict == \"pass\""
'

cluster_test 'Epilog=failed finds a fault after a failed job, and checks after no other job' '
    append_directives Epilog=failed && fault inject n2 ecc &&
    run_as_tester srun -w n[1-2] "$GRES" true && wait_until 30 is_queue_empty && assert_drained_nodes "" &&
    ! run_as_tester srun -w n[1-2] "$GRES" false && wait_until 30 is_queue_empty && assert_drained_nodes n2
'

cluster_test 'a failed job invalidates the cached pass' '
    append_directives "Prolog=quick MaxAge=1h" && run_checked_job srun -w n1 true && wait_until 30 is_queue_empty &&
    ! run_as_tester sbatch -W -w n1 "$GRES" -o log --wrap false && grep "passed within MaxAge" log &&
    wait_until 30 is_queue_empty && run_as_tester srun -w n1 "$GRES" printenv NCCL_CHECK_VERDICT | grep -x pass
'

finish_cluster_tests
