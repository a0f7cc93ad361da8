#!/usr/bin/env bash
# shellcheck disable=SC2016,SC2034 # sharness evaluates the tests' text, and reads its variables
test_description='The metrics, the alert rules and the dashboard'
. "$(dirname "$0")/lib/viewer.sh"

MONITORING=$SOURCE/contrib/monitoring

# run_promql_tests STATE_DIR has promtool run the checks on standard input against the metrics there,
# as if they had been constant for seven hours.
run_promql_tests() {
    cat >checks.json && jq -R 'select(startswith("#") | not) | capture("(?<series>.*) (?<values>.*)") | .values += "+0x420"' \
        "$1"/*.prom | jq -s --arg rules "$MONITORING/alerts.yml" --slurpfile checks checks.json \
        '{rule_files: [$rules], tests: [{interval: "1m", input_series: ., promql_expr_test: $checks[0]}]}' \
        >test.yml && promtool test rules test.yml
}

# assert_firing_alert STATE_DIR TIME [ALERT NODE] asserts that this alert and no other is firing at TIME.
assert_firing_alert() {
    jq -n --arg time "$2" --arg alert "${3-}" --arg node "${4-}" '[{
        expr: "count by (alertname, node) (ALERTS{alertstate=\"firing\"})", eval_time: $time,
        exp_samples: [select($alert != "") | {value: 1, labels:
            "{alertname=\"\($alert)\"\(if $node == "" then "" else ",node=\"\($node)\"" end)}"}]}]' |
        run_promql_tests "$1"
}

test_expect_success 'the metrics satisfy promtool, and give the latest measurements in bytes' '
    { print_healthy_jobs 4 && echo "slow n2 1 40"; } | generate-state state 4 2 &&
    promtool check metrics <state/n1.prom && promtool check metrics <state/n2.prom &&
    cp state/n2.prom out && rail="\{node=\"n2\",test=\"rail\",gpu=\"1\",bytes=\"67108864\"\}" &&
    assert_output_matches "^nccl_check_busbw_bytes_per_second$rail 1[78][0-9]{9}$" \
        "^nccl_check_floor_bytes_per_second$rail 23000000000$" \
        "^nccl_check_baseline_bytes_per_second$rail 4[45][0-9]{9}$" \
        "^nccl_check_peers_bytes_per_second$rail 4[45][0-9]{9}$" "^nccl_check_last_job.* 5$" &&
    test -z "$(grep -v "^#" out | cut -d" " -f1 | sort | uniq -d)"
'

test_expect_success 'special characters in a history are escaped in labels' '
    cp -a state odd && edit_json odd/history/n2.json ".node = \"$UNSAFE_TEXT\\\\\" | .entries[-1].cause = .node" &&
    generate-state odd 4 2 </dev/null && grep -q "x=.\"1" odd/n2.prom && promtool check metrics <odd/n2.prom
'

test_expect_success 'the rules satisfy promtool' '
    promtool check rules "$MONITORING/alerts.yml"
'

test_expect_success 'a faulty node alerts at once, and alone' '
    assert_firing_alert state 1m NcclCheckNodeAtFault n2 && assert_firing_alert state 7h NcclCheckNodeAtFault n2
'

test_expect_success 'a node that has recovered raises nothing' '
    printf "%s\n" "slow n2 1 40" healthy | generate-state recovered 4 2 && assert_firing_alert recovered 7h
'

test_expect_success 'a suspect alerts only after an hour' '
    cp -a state suspect && edit_json suspect/history/n2.json ".health.flags[].accused = \"suspect\"" &&
    generate-state suspect 4 2 </dev/null && assert_firing_alert suspect 50m &&
    assert_firing_alert suspect 70m NcclCheckSuspectUnsettled n2
'

test_expect_success 'a regression that is too small for a drain alerts, after six hours' '
    { print_healthy_jobs 4 && echo "slow n2 1 88"; } | generate-state slowing 4 2 && rm slowing/n[134].prom &&
    assert_firing_alert slowing 5h && assert_firing_alert slowing 7h NcclCheckNodeSlowing n2
'

test_expect_success 'a threshold that no node meets alerts once' '
    echo "slow all all 40" | generate-state site 4 2 && assert_firing_alert site 1h NcclCheckFloorMissed
'

test_expect_success 'a check without a verdict alerts, and so does none for two weeks' '
    print_healthy_jobs 1 | generate-state single 1 2 && edit_json single/history/n1.json ".entries[0].verdict = \"unknown\"" &&
    generate-state single 1 2 </dev/null && assert_firing_alert single 7h NcclCheckInconclusive n1 &&
    sed -i -E "s/^(nccl_check_last_check.*) .*/\1 -$((14 * 86400 - 3600))/" single/n1.prom &&
    assert_firing_alert single 50m && assert_firing_alert single 70m NcclCheckStale n1
'

test_expect_success "each of the dashboard's queries finds something in the metrics" '
    jq "[.panels[].targets[].expr | gsub(\"[$]node\"; \".*\") |
         {expr: \"count(\(.)) > bool 0\", eval_time: \"1m\", exp_samples: [{value: 1}]}]" \
        "$MONITORING/dashboard.json" >checks && grep -q nccl_check checks && run_promql_tests state <checks
'

test_done
