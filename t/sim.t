#!/bin/bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates each test's body, and reads test_description
test_description='Simulated fault isolation: a short, seeded subset of contrib/bench-simulator'
# shellcheck source=t/lib/sharness.sh
. "$(dirname "$0")/lib/sharness.sh"

REAL_PAIRS=$SOURCE/../shared/data/pairs-17-nodes.tsv
test -r "$REAL_PAIRS" && test_set_prereq REAL_PAIRS

HEALTHY_NODES_IN_SERVICE='.healthy_drained == 0 and .long_quarantines == 0'
# A node that always shares with another job gives no evidence, and may stay in service.
FAULTY_NODES_DRAINED='.faulty_drained == .faulty or (.load == "shared" and .faulty_drained > 0)'

run_sim() {
    "$BUILD/t/sim" "$@"
}

# Asserts that `out` has at least one JSON value, and that the jq condition $1 is true for each.
assert_all() {
    cat out && jq -es "length > 0 and all($1)" out
}

# Usage: run_scenario SCENARIO NODE_COUNT SIZE...
# Checks about NODE_COUNT nodes in jobs of each SIZE, in each of LAYOUTS, by default with and
# without a topology. Writes `out`.
run_scenario() {
    local scenario=$1 node_count=$2 layout size
    shift 2
    for layout in ${LAYOUTS:-topology names}; do
        for size; do
            run_sim --scenario "$scenario" --layout "$layout" --size "$size" --gpus 2 \
                --jobs $((node_count / size)) || return
        done
    done >out
}

# Usage: run_history_scenario SCENARIO RUN_COUNT SIZE...
# The same for RUN_COUNT runs of a multi-job scenario.
run_history_scenario() {
    local scenario=$1 run_count=$2 layout size
    shift 2
    for layout in topology names; do
        for size; do
            run_sim --story "$scenario" --layout "$layout" --size "$size" --gpus 2 \
                --lives "$run_count" || return
        done
    done >out
}

# Usage: run_busy_scenario SCENARIO NODE_CHECK_COUNT LAYOUT...
# Runs a busy cluster of 64 nodes under each load, in each LAYOUT. Writes `out`.
run_busy_scenario() {
    local scenario=$1 check_count=$2 layout load
    shift 2
    for layout; do
        for load in backfill full shared; do
            run_sim --busy "$scenario" --layout "$layout" --load "$load" --hosts 64 --size 8 \
                --gpus 4 --checks "$check_count" || return
        done
    done >out
}

# Prints a table of n1 to n8 in which odd and even nodes are slow with each other. If $1 is given,
# the results of the node with that number are halved.
print_split_table() {
    awk -v halved="${1:-0}" 'BEGIN {
        print "node_a\tnode_b\tbusbw"
        for (a = 1; a <= 8; a++)
            for (b = a + 1; b <= 8; b++)
                print "n" a "\tn" b "\t" ((a + b) % 2 ? 6 : 24) / (a == halved || b == halved ? 2 : 1)
    }'
}

# Usage: assert_rejected MESSAGE ARGUMENT...
assert_rejected() {
    local message=$1
    shift
    test_expect_code 2 run_sim "$@" >out 2>err &&
    cat err && test ! -s out && grep -F -- "$message" err
}

test_expect_success 'healthy jobs drain no node, and start' '
    run_scenario healthy 2560 2 5 64 &&
    assert_all ".healthy_drained == 0 and .stopped <= .jobs / 1000"
'

# Without known switches, a slow node's drain needs several jobs, as on the busy clusters below.
for scenario in slow-node slow-rail; do
    test_expect_success "$scenario: only the faulty node is drained, and is flagged in time" '
        LAYOUTS=topology run_scenario "$scenario" 320 2 3 4 7 64 &&
        assert_all ".bad == .jobs and .healthy_drained == 0 and .bad_named >= 0.97 * .bad and
            .bad_drained >= 0.99 * .bad"
    '
done

for scenario in slow-gpus hang error wrong-data; do
    test_expect_success "$scenario: only the faulty node is drained, and is flagged in time" '
        run_scenario "$scenario" 64 2 3 4 7 64 &&
        assert_all ".bad == .jobs and .healthy_drained == 0 and .bad_drained >= 0.99 * .bad and
            .bad_named >= 0.97 * .bad"
    '
done

test_expect_success 'several faulty nodes are drained, and no other' '
    LAYOUTS=topology run_scenario several 640 8 64 &&
    assert_all ".bad == 3 * .jobs and .healthy_drained == 0 and .bad_named >= 0.97 * .bad and
        .bad_drained >= 0.98 * .bad"
'

for scenario in dead-workers bad-path uplink floor-high floor-cuts; do
    test_expect_success "$scenario: jobs fail, but no node is drained" '
        run_scenario "$scenario" 120 2 4 5 && assert_all ".healthy_drained == 0" &&
        jq -es "any(.passed < .jobs)" out
    '
done

test_expect_success 'baselines that are 30% too high on all nodes drain no node' '
    for size in 2 3 4 7 64; do
        run_sim --scenario healthy --baselines 130 --size $size --gpus 2 \
            --jobs $((640 / size)) || return
    done >out && assert_all ".healthy_drained == 0 and .stopped <= .jobs / 100"
'

test_expect_success 'steady nodes stay within their baselines' '
    run_history_scenario steady 1 3 &&
    assert_all ".baselines == 120 and .baselines_too_high == 0 and .healthy_drained == 0"
'

test_expect_success 'only the node that loses 30% is drained, though above its threshold' '
    run_history_scenario loss 3 2 3 8 && assert_all ".bad_drained == 3 and .healthy_drained == 0"
'

test_expect_success 'a node that degrades gradually is drained before it has lost 30%' '
    run_history_scenario decay 2 4 &&
    assert_all ".bad_drained == 2 and .greatest_loss < 0.3 and .healthy_drained == 0"
'

for scenario in shared upgrade uneven; do
    test_expect_success "$scenario: no node is drained, and the baselines follow the change" '
        run_history_scenario "$scenario" 2 2 5 && jq -es "any(.notices > 0)" out &&
        assert_all ".healthy_drained == 0 and .baselines == 240 and .baselines_too_high == 0"
    '
done

test_expect_success 'busy cluster: no healthy node is drained, or quarantined for long' '
    run_busy_scenario long-bursts 1000 shuffled &&
    assert_all "$HEALTHY_NODES_IN_SERVICE and .idle_fraction < 0.25"
'

test_expect_success 'busy cluster: a slow uplink drains no node, though retest jobs must wait' '
    run_busy_scenario uplink 400 topology names shuffled rails &&
    assert_all "$HEALTHY_NODES_IN_SERVICE" &&
    jq -es "any(.mean_retest_wait > 60) and any(.healthy_quarantined > 0)" out
'

test_expect_success 'busy cluster: each slow node is drained, with or without known switches' '
    run_busy_scenario slow-rail 200 topology names shuffled rails &&
    assert_all "$HEALTHY_NODES_IN_SERVICE and .faulty > 0 and ($FAULTY_NODES_DRAINED)"
'

for scenario in rerouted all-rails slow-nvlink; do
    test_expect_success "busy cluster, $scenario: only the faulty nodes are drained" '
        run_busy_scenario "$scenario" 300 topology &&
        assert_all "$HEALTHY_NODES_IN_SERVICE and .faulty > 0 and ($FAULTY_NODES_DRAINED)"
    '
done

for scenario in narrow-spine floor-high; do
    test_expect_success "busy cluster, $scenario: no node is drained, and jobs start" '
        run_busy_scenario "$scenario" 300 shuffled &&
        assert_all "$HEALTHY_NODES_IN_SERVICE and .healthy_jobs_stopped <= .jobs / 50"
    '
done

test_expect_success '--trace logs the checks and the drain of one node' '
    run_sim --busy hang --layout topology --hosts 8 --size 4 --gpus 2 --checks 100 \
        --trace n00008 >out 2>err &&
    grep "n00008: job .* n00008/1\*.* => FAIL" err && grep "n00008: *drain " err
'

test_expect_success 'one slow rail is found among 4,096 nodes of 8 GPUs' '
    run_sim --scenario slow-rail --layout topology --size 4096 --jobs 1 >out &&
    assert_all ".bad_named == 1 and .bad_drained == 1 and .healthy_drained == 0"
'

test_expect_success 'the seed determines the result' '
    run_sim --scenario uplink --size 4 --jobs 50 --seed 1 >first &&
    run_sim --scenario uplink --size 4 --jobs 50 --seed 1 >again &&
    run_sim --scenario uplink --size 4 --jobs 50 --seed 2 >other &&
    cmp first again && ! cmp first other
'

test_expect_success '--pairs passes a job inside one group' '
    print_split_table >split.tsv && run_sim --pairs split.tsv --floor 20 --nodes n5,n1,n3 >out &&
    assert_all ".verdict == \"pass\" and [.inventory[].name] == [\"n5\", \"n1\", \"n3\"]"
'

test_expect_success '--pairs gives the whole job the slowest result on its ring' '
    run_sim --pairs split.tsv --floor 20 --nodes n1,n3,n2,n4 >out &&
    assert_all ".blame == \"fabric\" and .summary == \"allreduce 6 GB/s (min 20)\""
'

test_expect_success '--pairs releases a node that is the only one of its group' '
    run_sim --pairs split.tsv --floor 20 --nodes n1,n3,n5,n2 >out &&
    assert_all ".blame == \"fabric\" and .culprits + .suspects == [] and .released[0].node == \"n2\""
'

test_expect_success '--pairs drains a node whose row is halved' '
    print_split_table 3 >halved.tsv &&
    run_sim --pairs halved.tsv --floor 20 >expected && cp expected out &&
    assert_all ".blame == \"node\" and [.culprits[].node] == [\"n3\"] and .suspects == []"
'

test_expect_success '--pairs drains a node whose row fails' '
    sed "/n3/s/[0-9]*\$/fail/" split.tsv >failing.tsv &&
    run_sim --pairs failing.tsv --floor 20 >out &&
    assert_all "[.culprits[] | .node, .cause] == [\"n3\", \"rail-broken\"]"
'

test_expect_success '--pairs reads a byte order mark, CRLF, empty lines and columns in any order' '
    { printf "\357\273\277" &&
    awk -v OFS="\t" "{ print \$3, \$2, \$1 \"\r\n\r\" }" halved.tsv; } >saved.tsv &&
    run_sim --pairs saved.tsv --floor 20 >out && cmp expected out
'

test_expect_success 'an invalid table is rejected, with the line number' '
    assert_rejected "No such file" --pairs absent.tsv --floor 20 &&
    : >bad.tsv && assert_rejected "has no pairs" --pairs bad.tsv --floor 20 &&
    tr "\t" , <split.tsv >bad.tsv &&
    assert_rejected "bad.tsv:1: the header" --pairs bad.tsv --floor 20 &&
    sed "3s/24/23,6/" split.tsv >bad.tsv &&
    assert_rejected "bad.tsv:3: busbw" --pairs bad.tsv --floor 20 &&
    sed "3s/24//" split.tsv >bad.tsv &&
    assert_rejected ":3: busbw is missing" --pairs bad.tsv --floor 20 &&
    sed "3s/n3/n1/" split.tsv >bad.tsv &&
    assert_rejected "with itself" --pairs bad.tsv --floor 20 &&
    sed 3d split.tsv >bad.tsv &&
    assert_rejected "no line pairs n1 with n3" --pairs bad.tsv --floor 20
'

test_expect_success 'invalid options are rejected' '
    assert_rejected "needs --floor" --pairs split.tsv &&
    assert_rejected "--floor fast" --pairs split.tsv --floor fast &&
    assert_rejected "no node n9" --pairs split.tsv --floor 20 --nodes n1,n9 &&
    assert_rejected "n1 is given twice" --pairs split.tsv --floor 20 --nodes n1,n2,n1 &&
    assert_rejected "no such scenario" --scenario unknown --size 4 &&
    assert_rejected "no such story" --story unknown --size 4 &&
    assert_rejected "need --busy" --scenario healthy --size 4 --load full &&
    assert_rejected "give backfill" --busy healthy --size 4 --load idle &&
    assert_rejected "at least 2" --busy healthy --size 1 &&
    assert_rejected "at least 32 --hosts" --busy healthy --size 16 --hosts 20 &&
    assert_rejected "no such node" --busy healthy --size 4 --trace n1 &&
    assert_rejected "no such option" --flor 20
'

test_expect_success REAL_PAIRS 'a real fabric that splits in two drains no node' '
    for size in 2 3 4 8 17; do
        run_sim --pairs "$REAL_PAIRS" --floor 20 --size $size --jobs 100 || return
    done >out && assert_all ".draining_jobs == 0"
'

test_expect_success REAL_PAIRS 'with any one row halved, only that node is drained' '
    for node in $(seq -f node%02g 17); do
        awk -v OFS="\t" "/$node/ && \$3 != \"fail\" { \$3 /= 2 } 1" "$REAL_PAIRS" >halved.tsv &&
        run_sim --pairs halved.tsv --floor 20 | jq -r ".culprits[].node"
    done >out && seq -f node%02g 17 | cmp - out
'

test_done
