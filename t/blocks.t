#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Under topology/block, a block is treated as a switch'
CLUSTER=(--nodes 8 --switches 2 --blocks --mocks)
SLURM_LINES='#NcclCheck Timeout=8'
. "$(dirname "$0")/../contrib/lib/inside.sh"
is_slurm_at_least 23.11 || exec echo '1..0 # SKIP topology/block needs Slurm 23.11'
. "$(dirname "$0")/lib/cluster.sh"

cluster_test 'each node is known by its own block, so a slow uplink only warns' '
    scontrol show topology | grep "^BlockName=s2 " &&
    { nccl-check doctor >out || :; } && grep "^ok  *topology .* 8 nodes" out &&
    fault uplink s2 20 && run_checked_job srun -N8 true && assert_drained_nodes "" &&
    assert_report ".verdict == \"fail\" and .blame == \"fabric\" and .suspects == []"
'

cluster_test 'a node that is slow within its block is drained at once' '
    fault slow n2 50 && assert_job_stopped srun -w n[1-4] && assert_report "[.culprits[].node] == [\"n2\"]" &&
    assert_drained_nodes n2
'

cluster_test 'a node alone behind a slow uplink is released after a retest with peers in its block' '
    fault uplink s2 20 && assert_job_stopped srun -w n[1-5] && assert_report "[.suspects[].node] == [\"n5\"]" &&
    grep "n5 quarantined" out && wait_until 60 is_queue_empty && assert_drained_nodes "" && test -z "$(list_reserved_nodes)"
'

cluster_test 'a slow node alone in its block is drained after a retest with peers in that block' '
    fault slow n5 50 && assert_job_stopped srun -w n[1-5] && wait_until 60 is_queue_empty && assert_drained_nodes n5
'

# Before 25.11, a small job cannot name nodes of two blocks.
is_slurm_at_least 25.11 || finish_cluster_tests

cluster_test 'a slow node is drained although only one peer is left in its block' '
    scontrol update NodeName=n[7-8] State=DRAIN Reason=repair && fault slow n5 50 &&
    assert_job_stopped srun -w n[1-5] && wait_until 60 is_queue_empty && assert_drained_nodes n5,n7,n8
'

cluster_test 'scan checks idle nodes that are scattered over the blocks' '
    scontrol update NodeName=n[2-4,7-8] State=DRAIN Reason=repair && nccl-check scan >out &&
    grep "PASS n\[1,5-6\]" out
'

finish_cluster_tests
