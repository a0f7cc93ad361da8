#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A site that has no GRES, and whose nodes are configless'
CLUSTER=(--nodes 3 --gpus 2 --no-gres --join configless --mocks)
. "$(dirname "$0")/lib/cluster.sh"
GRES=--exclusive

cluster_test 'a job with whole nodes has all their GPUs checked' '
    run_checked_job srun -N3 true && assert_report ".verdict == \"pass\" and (.inventory[0].gpus | length) == 2"
'

cluster_test 'a job that shares its nodes is skipped' '
    run_as_tester srun -N2 --nccl-check true 2>out && grep "SKIPPED.*--exclusive" out
'

cluster_test 'a slow node is drained, and recheck resumes it' '
    fault slow n2 50 && assert_job_stopped srun -N3 && assert_drained_nodes n2 && fault clear &&
    wait_until 30 is_queue_empty && nccl-check recheck && assert_drained_nodes ""
'

cluster_test 'an edited threshold reaches the nodes with scontrol reconfigure' '
    append_directives "Test=rail Size=$SIZE MinBusBW=0.001" && scontrol reconfigure &&
    wait_until 30 grep -q MinBusBW=0.001 "$CLUSTER_ROOT"/n1/spool/conf-cache/slurm.conf &&
    run_checked_job srun -N3 true && assert_report "any(.tests[]; .floor == 0.001)"
'

finish_cluster_tests
