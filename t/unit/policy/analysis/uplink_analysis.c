/* A slow uplink is reported with its switch, and flags no node. */
#include "t/unit/lib/fixture.h"

#include <string.h>

#include "policy/report/report_text.h"

enum { UPLINK_BUSBW = 14 };

static void inject_slow_uplink(int switch_number)
{
    inject_fault((struct fault){NETWORK_STAGES, .crosses_switches = true,
                                .switch_number = switch_number, .busbw = UPLINK_BUSBW});
}

static void assert_no_advice_to_lower_threshold(void)
{
    AUTO_FREE char *lines = format_report_lines(&fixture.report);
    assert_null(strstr(lines, "lower"));
}

static void assert_slow_switches(const char *expected)
{
    assert_verdict("fail/fabric");
    assert_int_equal(fixture.report.finding_count, 1);
    assert_cause("uplink-slow");
    AUTO_FREE char *names = strings_join(&fixture.report.findings[0].switch_names, ",");
    assert_string_equal(names, expected);
    assert_int_equal(fixture.report.shared_miss_count, 0);
    assert_no_advice_to_lower_threshold();
}

static void slow_switch_is_named_among_three_or_more(void **)
{
    for (int switch_count = 3; switch_count <= 6; switch_count++)
        for (int number = 1; number <= switch_count; number++)
            for (enum level level = LEVEL_QUICK; level <= LEVEL_FULL; level++) {
                fixture_init(TOPOLOGY_KNOWN, 2);
                fixture.cluster.level = level;
                inject_slow_uplink(number);
                fixture_run_check(switch_count * FIXTURE_NODES_PER_SWITCH);
                AUTO_FREE char *expected = xformat("s%d", number);
                assert_slow_switches(expected);
            }
}

static void both_of_two_switches_are_named(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 2);
    inject_slow_uplink(2);
    fixture_run_check(8);
    assert_report_lines(
        "nccl-check: FAIL n[1-8]: rail 14 GB/s (min 42) between n1 on switch s1 and n5 on switch "
        "s2\n"
        "nccl-check: traffic is slow between leaf switches, but not within them (switches s1 and "
        "s2): "
        "check the uplinks of the switch for links that are down, degraded or congested");
    assert_int_equal(count_report_rounds(STAGE_RAIL), 3);
}

static void any_two_slow_switches_are_named(void **)
{
    for (int first = 1; first <= 5; first++)
        for (int second = first + 1; second <= 5; second++) {
            fixture_init(TOPOLOGY_KNOWN, 1);
            inject_slow_uplink(first);
            inject_slow_uplink(second);
            fixture_run_check(5 * FIXTURE_NODES_PER_SWITCH);
            AUTO_FREE char *expected = xformat("s%d,s%d", first, second);
            assert_slow_switches(expected);
        }
}

/* As in a rail-optimized fabric: s1 and s2 are the two rails of n1 to n4, and so on. */
static void discovered_switch_of_one_rail_is_named(void **)
{
    enum { RAIL_COUNT = 2 };
    fixture_init(TOPOLOGY_UNKNOWN, RAIL_COUNT);
    for (int host = 0; host < FIXTURE_NODE_COUNT; host++)
        for (int rail_index = 0; rail_index < RAIL_COUNT; rail_index++)
            set_rail_switch(&fixture.cluster.hosts[host].topology, rail_index,
                            host / FIXTURE_NODES_PER_SWITCH * RAIL_COUNT + rail_index);
    inject_fault((struct fault){NETWORK_STAGES, .rail_mask = 1 << 1, .crosses_switches = true,
                                .switch_number = 2, .busbw = UPLINK_BUSBW});
    fixture_run_check(12);
    assert_slow_switches("s4");
}

static void slow_uplink_is_found_above_a_low_rail_threshold(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, UPLINK_BUSBW / 2.0);
    inject_slow_uplink(3);
    fixture_run_check(12);
    assert_slow_switches("s3");
}

static void slow_collective_with_fast_uplinks_names_no_switch(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_fault((struct fault){STAGE_MASK(WORLD), .busbw = UPLINK_BUSBW});
    fixture_run_check(16);
    assert_verdict("fail/fabric");
    assert_cause("fabric-slow");
    assert_int_equal(count_report_rounds(STAGE_RAIL), 2);
}

static void one_slow_crossing_names_no_switch(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_fault((struct fault){STAGE_MASK(WORLD), .busbw = UPLINK_BUSBW});
    inject_fault((struct fault){STAGE_MASK(RAIL), .crosses_switches = true, .bytes = 64 << 20,
                                .occurrence_count = 1, .busbw = UPLINK_BUSBW});
    fixture_run_check(8);
    assert_cause("fabric-slow");
}

static void healthy_job_has_no_uplink_round(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    fixture_run_check(16);
    assert_verdict("pass");
    assert_int_equal(count_report_rounds(STAGE_RAIL), 1);
}

/* Only n1 and n2 share a switch, and n3 to n9 each have their own. */
static void most_nodes_slow_only_across_switches_is_no_site_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    for (int host = 0; host < FIXTURE_NODE_COUNT; host++)
        fixture.cluster.hosts[host].topology = create_node_topology(host < 2 ? 0 : host - 1);
    for (int node = 3; node <= 6; node++)
        inject_fault((struct fault){NETWORK_STAGES, node, .busbw = UPLINK_BUSBW});
    fixture_run_check(6);
    assert_verdict("fail/fabric");
    assert_cause("uplink-slow");
    assert_no_advice_to_lower_threshold();
}

static void unknown_switches_never_lower_a_threshold_that_was_met(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    fixture_record_healthy_history();
    inject_slow_uplink(2);
    fixture_run_check(8);
    assert_cause("fabric-slow");
    assert_no_advice_to_lower_threshold();
}

static void node_alone_on_its_switch_has_that_switch_in_its_evidence(void **)
{
    fixture_init(TOPOLOGY_KNOWN, 1);
    inject_slow_uplink(2);
    fixture_run_check(5);
    assert_verdict("fail/unresolved suspects=n5");
    assert_non_null(strstr(get_primary_entry()->evidence, "none of them is on its switch s2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(slow_switch_is_named_among_three_or_more),
        FIXTURE_TEST(both_of_two_switches_are_named),
        FIXTURE_TEST(any_two_slow_switches_are_named),
        FIXTURE_TEST(discovered_switch_of_one_rail_is_named),
        FIXTURE_TEST(slow_uplink_is_found_above_a_low_rail_threshold),
        FIXTURE_TEST(slow_collective_with_fast_uplinks_names_no_switch),
        FIXTURE_TEST(one_slow_crossing_names_no_switch),
        FIXTURE_TEST(healthy_job_has_no_uplink_round),
        FIXTURE_TEST(most_nodes_slow_only_across_switches_is_no_site_fault),
        FIXTURE_TEST(unknown_switches_never_lower_a_threshold_that_was_met),
        FIXTURE_TEST(node_alone_on_its_switch_has_that_switch_in_its_evidence),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
