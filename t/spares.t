#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A batch job with spares releases its flagged nodes, and starts without a requeue'
CLUSTER=(--nodes 8 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

cat >script <<'END'
#!/bin/sh
#SBATCH --nccl-check-spares=1 --output=out
env | grep -E '^SLURM_(JOB_)?(NODELIST|NUM_NODES|NNODES|NTASKS|NPROCS|GPUS|TASKS_PER_NODE)=' >variables
srun hostname >>ran
END

# Runs the script to its end, and sets JOB.
run_script() {
    JOB=$(run_as_tester sbatch --parsable "$@" script) && wait_until 60 has_job_state "$JOB" COMPLETED
}

assert_ran_on() {
    test "$(sort ran | paste -sd,)" = "$1"
}

cluster_test 'five nodes with a slow one start at once on the other four' '
    fault slow n3 50 && run_script -N5 --ntasks-per-node=2 "$GRES" &&
    test "$(get_job_field "$JOB" Restarts)" = 0 && assert_drained_nodes n3 && assert_ran_on n1,n1,n2,n2,n4,n4,n5,n5 &&
    grep "starts on its other nodes" out &&
    printf "SLURM_%s\n" {JOB_,}NODELIST=n[1-2,4-5] {JOB_NUM_NODES,NNODES}=4 {NTASKS,NPROCS}=8 \
        "TASKS_PER_NODE=2(x4)" | sort >expected && grep -v GPUS variables | sort | test_cmp expected -
'

cluster_test 'a total of tasks and of GPUs shrinks too, and so does a list of required nodes' '
    fault slow n5 50 && run_script -w n[1-5] -N5 -n5 --gpus=5 && assert_ran_on n1,n2,n3,n4 &&
    grep -x SLURM_GPUS=4 variables && grep -x SLURM_NTASKS=4 variables
'

cluster_test 'tasks that are spread unevenly lose just those of the faulty node' '
    fault slow n5 50 && run_script -w n[1-5] -N5 -n7 "$GRES" && assert_ran_on n1,n1,n1,n2,n3,n4
'

cluster_test 'a healthy job keeps all its nodes' '
    run_script -N5 "$GRES" && assert_ran_on n1,n2,n3,n4,n5 && ! grep NTASKS variables
'

cluster_test 'a job whose batch host is the faulty node is requeued' '
    fault slow n1 50 && run_script -N5 "$GRES" && test "$(get_job_field "$JOB" Restarts)" = 1 &&
    assert_drained_nodes n1 && test "$(wc -l <ran)" = 5 && ! grep -x n1 ran
'

cluster_test 'a job with more flagged nodes than spares is requeued' '
    append_directives MaxDrain=2 && fault slow n2 50 && fault slow n5 50 && run_script -N6 "$GRES" &&
    test "$(get_job_field "$JOB" Restarts)" = 1 && assert_ran_on n1,n3,n4,n6,n7,n8
'

finish_cluster_tests
