#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='calibrate, scan and recheck on a cluster with faults'
CLUSTER=(--nodes 6 --switches 2 --mocks)
. "$(dirname "$0")/lib/cluster.sh"

run_calibrate() {
    nccl-check calibrate -p gpu --size=1M --json "$@" >report.json 2>out
}

drain_with_own_reason() {
    scontrol update NodeName="$1" State=DRAIN Reason="nccl-check: slow, job 1"
}

cluster_test 'calibrate reports a slow node, excludes it, and drains nothing' '
    fault slow n2 50 && run_calibrate --max-nodes=3 && assert_drained_nodes "" && test -z "$(list_reserved_nodes)" &&
    grep "excluding outlier n2" out &&
    assert_report ".kinds[0] | [.outliers[].node] == [\"n2\"] and .nodelist == \"n[1,3]\"" &&
    assert_report ".kinds[0].floors[0] | .test == \"rail\" and .min_busbw * 8000 / $CLUSTER_RATE > 0.55"
'

cluster_test 'calibrate reports a fabric that is split into groups' '
    fault uplink s1 50 && run_calibrate &&
    assert_report ".kinds[0] | .outliers == [] and .groups == [[\"n1\",\"n2\",\"n3\"],[\"n4\",\"n5\",\"n6\"]]"
'

cluster_test 'calibrate refuses measurements over sockets on nodes that have RDMA' '
    mkdir -p /run/class/infiniband/mlx5_0/ports/1 && echo "4: ACTIVE" >/run/class/infiniband/mlx5_0/ports/1/state &&
    for node in n1 n2 n3; do
        run_on_node $node mount --bind /run/class /sys/class && test_when_finished "run_on_node $node umount /sys/class"
    done &&
    test_expect_code 1 run_calibrate --max-nodes=3 && grep "TCP sockets although the nodes have RDMA" out &&
    assert_report ".lines == []"
'

cluster_test 'the commands require root, and an existing partition or node' '
    test_expect_code 2 run_as_tester nccl-check scan -p gpu 2>out && grep "as root" out &&
    test_expect_code 2 nccl-check calibrate -p gpus 2>out && grep "did you mean gpu" out &&
    test_expect_code 2 nccl-check recheck n9 2>out && grep "n9: no such node" out
'

cluster_test 'a probe request is ignored in the job of a user' '
    fault slow n2 50 && NCCL_CHECK_PROBE={} assert_job_stopped srun -N3 && assert_drained_nodes n2
'

cluster_test 'scan checks the idle nodes only, and drains a slow one' '
    job=$(sbatch --parsable -w n6 -o /dev/null --wrap "sleep 300") && wait_until 30 has_job_state "$job" RUNNING &&
    nccl-check scan -p gpu >out && grep "PASS n\[1-5\]" out && wait_until 30 are_all_nodes_idle -n n[1-5] &&
    fault slow n2 50 && test_expect_code 1 nccl-check scan --json >report.json && assert_drained_nodes n2 &&
    assert_report ".verdict == \"fail\" and .reports[0].culprits[0].action == \"drained\""
'

cluster_test "recheck never touches an admin's drain" '
    scontrol update NodeName=n1 State=DRAIN Reason="new fans" && drain_with_own_reason n2 &&
    nccl-check recheck && assert_drained_nodes n1 &&
    test_expect_code 1 nccl-check recheck n1 >out && grep "new fans" out && assert_drained_nodes n1
'

cluster_test "a user's job is not allocated a node under test, even if recheck is killed" '
    drain_with_own_reason n2 && fault slow n2 5 && job=$(run_as_tester sbatch --parsable -w n2 -o out --wrap "touch ran") &&
    { nccl-check recheck & } && wait_until 30 pgrep -f /nccl-check-worker && kill -KILL $! &&
    scancel --name=nccl-check && fault slow n2 50 && wait_until 30 are_all_nodes_idle -n n[1,3-6] && sleep 2 &&
    has_job_state "$job" PENDING && test "$(list_reserved_nodes)" = n2 &&
    test_expect_code 1 nccl-check recheck && test "$(get_drain_reason n2)" = "nccl-check: slow, job 1" &&
    fault clear && wait_until 30 are_all_nodes_idle -n n[1,3-6] &&
    nccl-check recheck && wait_until 30 test -e ran
'

cluster_test 'recheck needs two peers, and does not fail the node for a slow one' '
    drain_with_own_reason n2 && scontrol update NodeName=n[3-6] State=DRAIN Reason=moving &&
    test_expect_code 3 nccl-check recheck >out && grep "too few nodes of the same hardware type" out &&
    scontrol update NodeName=n3 State=UNDRAIN && wait_until 30 are_all_nodes_idle -n n3 && fault slow n1 50 &&
    nccl-check recheck >out && grep "n2 resumed.*but n1 did not" out
'

cluster_test "scan keeps within the partition's MaxNodes, and calibrate needs three nodes" '
    test_expect_code 3 run_calibrate --max-nodes=2 && grep "three idle nodes" out &&
    scontrol update PartitionName=gpu MaxNodes=3 &&
    test_when_finished "scontrol update PartitionName=gpu MaxNodes=UNLIMITED" &&
    nccl-check scan >out && grep "PASS n\[1-3\]" out && grep "PASS n\[4-6\]" out
'

cluster_test 'a recheck that is interrupted restores the drain' '
    drain_with_own_reason n2 && fault slow n2 5 && { nccl-check recheck >out & } &&
    wait_until 30 pgrep -f /nccl-check-worker && kill -TERM $! && test_expect_code 3 wait $! &&
    test "$(get_drain_reason n2)" = "nccl-check: slow, job 1" && test -z "$(list_reserved_nodes)"
'

cluster_test 'a flapping node stays drained until recheck is forced' '
    for _ in 1 2; do
        drain_with_own_reason n2 && wait_until 30 is_queue_empty && nccl-check recheck || return
    done &&
    drain_with_own_reason n2 && wait_until 30 is_queue_empty && test_expect_code 1 nccl-check recheck >out &&
    grep "is flapping" out && assert_drained_nodes n2 && nccl-check recheck --force && assert_drained_nodes ""
'

finish_cluster_tests
