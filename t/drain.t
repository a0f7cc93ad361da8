#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='A slow node is drained, and the job does not run on it'
CLUSTER=(--nodes 5)
. "$(dirname "$0")/lib/cluster.sh"

for slow in n2 n1; do
    cluster_test "with $slow slow, srun fails and $slow alone is drained" '
        fault slow $slow 50 && assert_job_stopped srun -N4 -w n[1-4] && assert_drained_nodes $slow &&
        grep "nccl-check: $slow drained: " out && grep "submit it again" out &&
        get_drain_reason $slow | grep -E "^nccl-check: rail 0 \(fab0\) [0-9.]+ < [0-9.]+ GB/s, job [0-9]+$" &&
        assert_report ".blame == \"node\" and [.culprits[].node] == [\"$slow\"] and .suspects == []"
    '
    cluster_test "with $slow slow, a batch job runs exactly once, on other nodes" '
        fault slow $slow 50 && submit_checked_job -N4 && wait_until 90 has_job_state "$JOB" COMPLETED &&
        assert_drained_nodes $slow && test "$(wc -l <ran)" = 1 && test "$(get_job_field "$JOB" Restarts)" = 1 &&
        ! scontrol show hostnames "$(cat ran)" | grep -x $slow &&
        grep "this job was requeued after FAIL .* $slow drained" out && grep "nccl-check: PASS" out
    '
done

cluster_test "salloc's command does not run" '
    fault slow n2 50 && assert_job_stopped salloc -N3 -w n[1-3] && assert_drained_nodes n2
'

cluster_test 'a node that is cut off is drained' '
    fault cut n3 && assert_job_stopped srun -N4 -w n[1-4] && assert_drained_nodes n3 &&
    assert_report "[.culprits[].node] == [\"n3\"] and .broke"
'

cluster_test 'a node that corrupts data is drained' '
    fault corrupt n2 && assert_job_stopped srun -N4 -w n[1-4] && assert_drained_nodes n2 &&
    assert_report "[.culprits[] | [.node, .cause]] == [[\"n2\", \"wrong-data\"]]"
'

finish_cluster_tests
