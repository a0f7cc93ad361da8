#!/usr/bin/env bash
# shellcheck disable=SC2034
test_description='Nodes with two GPUs, each with a rail of its own'
CLUSTER=(--nodes 4 --gpus 2)
. "$(dirname "$0")/lib/cluster.sh"

for nodes in 1 2; do
    cluster_test "$nodes nodes pass, each with its node round" '
        run_checked_job srun -N$nodes true && grep "^nccl-check: PASS" out &&
        assert_report "[.tests[] | select(.test == \"node\").nodes] | unique | length == $nodes"
    '
done

test_expect_success 'each rail is measured, on its own NIC' '
    assert_report "[.tests[] | select(.test == \"rail\").rail] | unique == [0, 1]" &&
    assert_report "all(.inventory[]; [.gpus[].nic] == [\"fab0\", \"fab1\"])"
'

test_expect_success 'all rails then run together, on the same communicators' '
    assert_report "[.tests[] | select(.test == \"all_rails\").rail] | unique == [0, 1]" &&
    assert_report "[.timeline[] | select(.stage == \"all_rails\") | .setup_seconds, .init_timings] == [null, null]"
'

test_expect_success "the report has the time of NCCL's set-up" '
    assert_report ".timeline[] | select(.stage == \"rail\") | .setup_seconds > 0 and .init_timings.total > 0"
'

cluster_test MOCKS "the workers have a cache for compiled code, which only their user can write" '
    cache=$CLUSTER_ROOT/n1/cache/nccl-check && rm -rf "$cache" && run_checked_job srun -N1 -w n1 true &&
    test "$(stat -c "%U %a" "$cache")" = "nccl-check 700" && test -e "$cache/index"
'

cluster_test 'sbatch and salloc pass too' '
    submit_checked_job -N2 && wait_until 60 has_job_state "$JOB" COMPLETED && grep "^nccl-check: PASS" out &&
    run_checked_job salloc -N2 true && grep "nccl-check: PASS" out
'

cluster_test "a job with one of a node's GPUs is checked on that one" '
    run_checked_job srun -N2 --gres=gpu:1 true &&
    assert_report ".verdict == \"pass\" and all(.inventory[]; .gpus | length == 1)"
'

# Rails that connect through one link expect half its rate, so a stall of the host could look like a
# long sample and cause a retest. At this size the worker always takes several samples.
measure_rails_alone() {
    sed -i "/Test=all.*MinBusBW/d" "$SLURM_CONF"
    [ "$CLUSTER_NCCL" = real ] || sed -i "s/Test=rail Size=$SIZE/Test=rail Size=512K/" "$SLURM_CONF"
}

# print_busbw_filter TEST: a jq filter for the highest busbw of TEST at its largest size.
print_busbw_filter() {
    echo "([.tests[] | select(.test == \"$1\")] | group_by(.bytes) | last | map(.busbw) | max)"
}

cluster_test 'GPUs that share a NIC each get all of it alone, and a part of it together' '
    sed -i s/fab%g/fab0/ "$SLURM_CONF" && measure_rails_alone && run_checked_job srun -N2 true &&
    assert_report ".verdict == \"pass\" and all(.inventory[].gpus[]; .nic == \"fab0\")" &&
    assert_report "$(print_busbw_filter all_rails) < 0.8 * $(print_busbw_filter rail)" &&
    assert_report "[.tests[] | select(.test == \"rail\").round] | unique | length == 1"
'

cluster_test MOCKS 'NICs that the log does not name are still measured' '
    fault inject n2 nameless-nics && run_checked_job srun -N2 -w n1,n2 true &&
    assert_report "[.inventory[].gpus[].nic] == [\"fab0\", \"fab1\", null, null]" &&
    assert_report ".verdict == \"pass\" and .rounds == 4"
'

# Limits all that the node sends to the rate of one link, as on a dual-port card.
add_shared_bottleneck() {
    local rail device=bottleneck-$1
    ip link add "$device" up mtu 9000 type ifb && test_when_finished "ip link del $device" &&
        tc qdisc add dev "$device" root tbf rate "${CLUSTER_RATE}mbit" burst 32500 limit 16m || return
    for rail in 0 1; do
        tc qdisc add dev "$1f$rail" ingress && test_when_finished "tc qdisc del dev $1f$rail ingress" &&
            tc filter add dev "$1f$rail" ingress protocol ip u32 match u32 0 0 \
                action mirred egress redirect dev "$device" || return
    done
}

# Not every kernel has ifb.
! ip link add unused type ifb 2>/dev/null || test_set_prereq IFB

cluster_test IFB 'NICs with a bottleneck in common on every node each get all of it, and pass' '
    add_shared_bottleneck n3 && add_shared_bottleneck n4 && measure_rails_alone &&
    run_checked_job srun -N2 -w n3,n4 true && assert_report ".verdict == \"pass\"" &&
    assert_report "[.tests[] | select(.test == \"rail\").round] | unique | length == 1"
'

cluster_test IFB 'a bottleneck that only one node has shows when its rails run together' '
    add_shared_bottleneck n3 && measure_rails_alone && assert_job_stopped srun -N4 &&
    assert_drained_nodes n3 && get_drain_reason n3 | grep "^nccl-check: concurrent rail"
'

cluster_test 'a disconnected rail is reported, and the other is not' '
    fault cut n3 0 && assert_job_stopped srun -N3 -w n[1-3] && assert_drained_nodes n3 &&
    assert_report "[.culprits[] | [.node, .gpu]] == [[\"n3\", 0]] and .suspects == []" &&
    assert_report "all(.tests[] | select(.rail == 1); .outcome == null)"
'

cluster_test 'one slow rail is reported with its GPU and NIC' '
    fault slow n3 30 1 && assert_job_stopped srun -N3 -w n[1-3] && assert_drained_nodes n3 &&
    assert_report "[.culprits[] | [.node, .gpu, .nic]] == [[\"n3\", 1, \"fab1\"]]" &&
    get_drain_reason n3 | grep "^nccl-check: rail 1 (fab1) "
'

cluster_test MOCKS 'a start that outlasts the first round is resumed' '
    fault inject n2 slow-start=5 && run_checked_job srun -N2 -w n1,n2 true &&
    assert_report ".verdict == \"pass\" and ([.timeline[] | select(.stage == \"start\")] | length) > 1"
'

join_clique() {
    local node
    for node; do
        fault inject "$node" clique=1 || return
    done
}

cluster_test MOCKS 'in an NVLink clique, the rails use the NICs, and one restart precedes the NVLink round' '
    join_clique n1 n2 && run_checked_job srun -N2 -w n1,n2 true &&
    assert_report "[.timeline[].stage] | join(\" \") == \"start node rail all_rails start nvlink world\"" &&
    assert_report ".verdict == \"pass\" and all(.inventory[]; [.gpus[].nic] == [\"fab0\", \"fab1\"])" &&
    assert_report "$(print_busbw_filter rail) * 8000 / $CLUSTER_RATE < 1.2" &&
    assert_report "$(print_busbw_filter nvlink) > 1.3 * $(print_busbw_filter rail)"
'

cluster_test MOCKS 'a clique whose NVLink the site has disabled has no NVLink round' '
    append_directives Env=NCCL_MNNVL_ENABLE=0 && join_clique n1 n2 && run_checked_job srun -N2 -w n1,n2 true &&
    assert_report ".verdict == \"pass\" and all(.timeline[]; .stage != \"nvlink\")"
'

cluster_test MOCKS 'a slow NIC in a clique is found' '
    join_clique n1 n2 n3 && fault slow n3 30 1 && assert_job_stopped srun -N3 -w n[1-3] &&
    assert_report "[.culprits[] | [.node, .nic]] == [[\"n3\", \"fab1\"]]"
'

finish_cluster_tests
