#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Jobs with a step manager'
CLUSTER=(--nodes 6 --cgroups --mocks)
SLURM_LINES='SlurmctldParameters=enable_stepmgr
PrologFlags=Contain'
. "$(dirname "$0")/../contrib/lib/inside.sh"
is_slurm_at_least 24.05 && has_cgroups_v1 || exec echo '1..0 # SKIP this needs Slurm 24.05 and cgroup v1'
. "$(dirname "$0")/lib/cluster.sh"

cluster_test 'a batch job is requeued despite its spares, and its step runs on healthy nodes' '
    fault slow n3 50 &&
    JOB=$(run_as_tester sbatch --parsable -N5 "$GRES" --nccl-check-spares=1 -o out --wrap "srun hostname >ran") &&
    wait_until 60 is_queue_empty && has_job_state "$JOB" COMPLETED && assert_drained_nodes n3 &&
    test "$(sort ran | paste -sd,)" = n1,n2,n4,n5,n6
'

# timeout exits with 124.
cluster_test 'an srun or salloc that is cancelled exits' '
    append_directives MaxDrain=0 && fault inject n1 ecc &&
    for launcher in srun srun srun srun salloc; do
        run_as_tester timeout 20 $launcher -w n1 "$GRES" --nccl-check-on-fail=cancel touch ran >out 2>&1
        test $? != 124 && grep "did not start" out && test ! -e ran || return
    done
'

finish_cluster_tests
