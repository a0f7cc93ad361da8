#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='With a topology, an uplink fault is distinguished from a node fault'
CLUSTER=(--nodes 6 --switches 2 --gpus 2 --mocks)
SLURM_LINES='#NcclCheck Timeout=8'
. "$(dirname "$0")/lib/cluster.sh"

cluster_test 'a slow uplink between healthy nodes is named, and flags no node' '
    append_directives Timeout=60 && fault uplink s2 20 &&
    run_checked_job srun -N4 -w n[1-2,4-5] true && assert_drained_nodes "" &&
    assert_report ".verdict == \"fail\" and .blame == \"fabric\" and .suspects == []" &&
    assert_report "[.findings[] | [.cause, .switches]] == [[\"uplink-slow\", [\"s1\", \"s2\"]]]"
'

cluster_test 'a node alone behind a slow uplink is released by a peer on its own switch' '
    fault uplink s2 20 && assert_job_stopped srun -N4 -w n[1-4] &&
    assert_report "[.suspects[].node] == [\"n4\"]" &&
    wait_until 60 is_queue_empty && assert_drained_nodes "" && test -z "$(list_reserved_nodes)"
'

cluster_test 'a slow node alone on its switch is drained after a retest with a peer on that switch' '
    fault slow n4 50 && assert_job_stopped srun -N4 -w n[1-4] && wait_until 60 is_queue_empty &&
    assert_drained_nodes n4 && ! get_drain_reason n4 | grep uplink
'

cluster_test 'a node threshold that is too high for all drains no node, even from a job of one node' '
    append_directives "Test=node Size=$SIZE MinBusBW=50" && submit_checked_job -N1 && wait_until 120 is_queue_empty &&
    assert_drained_nodes "" && test -z "$(list_reserved_nodes)" && has_job_state "$JOB" COMPLETED
'

finish_cluster_tests
