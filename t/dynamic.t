#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Nodes that register themselves'
CLUSTER=(--nodes 3 --switches 0 --join dynamic --mocks)
. "$(dirname "$0")/lib/cluster.sh"

cluster_test 'dynamic nodes are checked' '
    run_checked_job srun -N3 true && assert_report ".verdict == \"pass\""
'

cluster_test 'a faulty dynamic node is drained' '
    fault inject n2 ecc && assert_job_stopped srun -N3 && assert_drained_nodes n2
'

finish_cluster_tests
