#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='InfiniBand nodes with two GPUs and two NICs on one PCIe switch'
CLUSTER=(--nodes 3 --gpus 2 --infiniband)
. "$(dirname "$0")/lib/cluster.sh"
. "$SHARNESS_TEST_DIRECTORY/../contrib/lib/infiniband.sh"

# assert_rail_nics NODE NICS, where NICS has the NIC of each of the node's GPUs, as in "mlx5_0 mlx5_1"
assert_rail_nics() {
    assert_report ".inventory[] | select(.name == \"$1\") | [.gpus[].nic] | join(\" \") == \"$2\""
}

# assert_flagged_nic NODE NIC CAUSE asserts that the report has this fault and no other, and that only
# NODE is drained, by this check or by its retest job.
assert_flagged_nic() {
    assert_report "[(.culprits + .suspects)[] | [.node, .nic, .cause]] == [[\"$1\", \"$2\", \"$3\"]]" &&
        assert_report '.findings == []' && wait_until 120 is_queue_empty &&
        assert_drained_nodes "$1" && assert_no_reservation && get_drain_reason "$1" | grep -F "$2"
}

# assert_faulty_nic NODE NIC CAUSE checks all nodes, which leaves no doubt that needs a retest job.
assert_faulty_nic() {
    assert_job_stopped srun -N3 && assert_report '.suspects == []' && assert_flagged_nic "$@"
}

assert_clean_pass() {
    assert_report '.verdict == "pass" and .findings == [] and all(.inventory[]; .network == "IB")'
}

set_all_port_rates() {
    local node
    for node in $(seq "$CLUSTER_NODES"); do
        set_port_attributes "$node" 0 rate="$1" && set_port_attributes "$node" 1 rate="$1" || return
    done
}

cluster_test 'healthy nodes pass, and each GPU uses its own NIC' '
    run_checked_job srun -N3 true && assert_clean_pass &&
    assert_report "all(.inventory[]; [.gpus[].nic] == [\"mlx5_0\", \"mlx5_1\"])"
'

cluster_test 'a port that is down is found' '
    fault port-down n2 0 && assert_faulty_nic n2 mlx5_0 port-down
'

cluster_test 'a port at half rate is found' '
    fault half-rate n3 1 && assert_faulty_nic n3 mlx5_1 port-slow
'

cluster_test 'recheck does not resume a node whose port is still slow, although its peers are too' '
    run_checked_job srun -N3 true && fault half-rate n3 1 && assert_faulty_nic n3 mlx5_1 port-slow &&
    fault half-rate n1 1 && fault half-rate n2 1 && wait_until 30 is_queue_empty &&
    test_expect_code 1 nccl-check recheck && assert_drained_nodes n3
'

cluster_test 'a NIC with a narrow PCIe link is found' '
    fault narrow-pcie n1 1 && assert_faulty_nic n1 mlx5_1 nic-pcie-slow
'

cluster_test 'a completion error is traced to the NIC that loses packets, not to its peers' '
    fault completion-error n2 1 && assert_faulty_nic n2 mlx5_1 rail-broken &&
    assert_report "any(.tests[].detail // empty; test(\"Got completion .* hca mlx5_1\"))"
'

# With one peer, the difference between the NICs does not exclude a node from the tests.
cluster_test 'a rail that NCCL reroutes runs at full speed, and the bypassed NIC is flagged' '
    fault half-rate n2 0 && assert_job_stopped srun -N2 -w n1,n2 &&
    assert_rail_nics n1 "mlx5_0 mlx5_1" && assert_rail_nics n2 "mlx5_1 mlx5_1" &&
    assert_report "[.tests[] | select(.test == \"rail\" and .busbw >= .floor).rail] | unique == [0, 1]" &&
    assert_flagged_nic n2 mlx5_0 port-slow
'

cluster_test 'at 200 Gb/s, each rail uses both NICs, and passes' '
    set_all_port_rates "200 Gb/sec (4X HDR)" && run_checked_job srun -N3 true && assert_clean_pass &&
    assert_rail_nics n1 "mlx5_0+mlx5_1 mlx5_1+mlx5_0"
'

cluster_test 'a port that is down then leaves each rail of the peer one NIC, and the peer is not flagged' '
    set_all_port_rates "200 Gb/sec (4X HDR)" && fault port-down n2 0 && assert_job_stopped srun -N2 -w n1,n2 &&
    assert_rail_nics n1 "mlx5_0 mlx5_1" && assert_flagged_nic n2 mlx5_0 port-down
'

finish_cluster_tests
