/* The round of all rails together flags a bottleneck of one node, and nothing that is by design. */
#include "t/unit/lib/fixture.h"

enum { GPUS_PER_NODE = 4, HALF_RAIL_BUSBW = HEALTHY_RAIL_BUSBW / 2 };

static void inject_concurrent_busbw(int node, unsigned rail_mask, double busbw)
{
    inject_fault(
        (struct fault){STAGE_MASK(ALL_RAILS), node, .rail_mask = rail_mask, .busbw = busbw});
}

static void assert_clean_pass(void)
{
    assert_verdict("pass");
    assert_cause("");
}

static void share_first_root_port_on_n2(int number, struct node *node)
{
    for (int i = 0; number == 2 && i < 2; i++)
        replace_text(&node->nics[i].root_port, "0000:10:01.0");
}

static void use_two_nics_for_each_rail(int, struct node *node)
{
    for (int i = 0; i < node->gpu_count; i++) {
        free(node->gpus[i].nic_name);
        node->gpus[i].nic_name = xformat("mlx5_%d+mlx5_%d", i, i ^ 1);
    }
}

static void bottleneck_of_one_node_is_a_fault(void **)
{
    for (int job_size = 4; job_size <= 7; job_size++)
        for (int node = 1; node <= job_size; node++) {
            fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
            inject_concurrent_busbw(node, 0x3, HALF_RAIL_BUSBW);
            fixture_run_check(job_size);
            AUTO_FREE char *expected = xformat("fail/node culprits=n%d", node);
            assert_verdict(expected);
            assert_cause("concurrent-rails-slow");
            assert_int_equal(get_primary_entry()->stage, STAGE_ALL_RAILS);
        }
}

static void rails_below_one_root_port_may_divide_it_unequally(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
    fixture.customize_node = share_first_root_port_on_n2;
    inject_concurrent_busbw(2, 0x1, 0.2 * HEALTHY_RAIL_BUSBW);
    inject_concurrent_busbw(2, 0x2, 0.8 * HEALTHY_RAIL_BUSBW);
    fixture_run_check(6);
    assert_clean_pass();
    assert_int_equal(count_report_rounds(STAGE_ALL_RAILS), 1);
}

static void shared_link_that_carries_less_than_one_rail_is_a_fault(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
    fixture.customize_node = share_first_root_port_on_n2;
    inject_concurrent_busbw(2, 0x3, 0.25 * HEALTHY_RAIL_BUSBW);
    fixture_run_check(6);
    assert_verdict("fail/node culprits=n2");
}

static void rails_that_use_the_same_two_nics_get_half_each(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
    fixture.customize_node = use_two_nics_for_each_rail;
    inject_concurrent_busbw(3, 0x1, 0.35 * HEALTHY_RAIL_BUSBW);
    inject_concurrent_busbw(ANY_NODE, 0, 0.6 * HEALTHY_RAIL_BUSBW);
    fixture_run_check(6);
    assert_clean_pass();
}

static void rail_that_is_no_slower_than_alone_passes(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, GPUS_PER_NODE);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, HALF_RAIL_BUSBW - 1);
    inject_fault(
        (struct fault){STAGE_MASK(RAIL) | STAGE_MASK(ALL_RAILS), 2, .busbw = HALF_RAIL_BUSBW});
    fixture_run_check(6);
    assert_clean_pass();
}

static void oversubscribed_uplinks_flag_no_node_at_any_job_size(void **)
{
    for (enum topology_mode mode = TOPOLOGY_UNKNOWN; mode <= TOPOLOGY_KNOWN; mode++)
        for (int job_size = 2; job_size <= 13; job_size++) {
            fixture_init(mode, GPUS_PER_NODE);
            inject_fault((struct fault){STAGE_MASK(ALL_RAILS), .crosses_switches = true,
                                        .busbw = HALF_RAIL_BUSBW});
            fixture_run_check(job_size);
            assert_verdict("pass");
            if (mode == TOPOLOGY_KNOWN) {
                assert_cause("");
                int round_count = count_report_rounds(STAGE_ALL_RAILS);
                assert_true(round_count == 1 || round_count == 2);
            }
        }
}

static void bottleneck_without_known_switches_only_warns(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, GPUS_PER_NODE);
    inject_concurrent_busbw(2, 0, HALF_RAIL_BUSBW);
    fixture_run_check(6);
    assert_verdict("pass");
    assert_cause("concurrent-rails-slow");
    assert_true(get_total_delay_seconds() == 0);
}

static void bottleneck_that_slows_a_collective_makes_a_suspect(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, GPUS_PER_NODE);
    inject_fault(
        (struct fault){STAGE_MASK(ALL_RAILS) | COLLECTIVE_STAGES, 5, .busbw = HALF_RAIL_BUSBW});
    fixture_run_check(5);
    assert_verdict("fail/fabric");
    fixture_record_healthy_history();
    fixture_run_check(5);
    assert_verdict("fail/fabric suspects=n5");
    fixture_run_retest_jobs();
    assert_verdict("fail/node culprits=n5");
}

static void add_prior_failure_to_n5(int number, struct node *node)
{
    if (number == 5)
        *PUSH(node->prior.failures, node->prior.failure_count) =
            (struct prior_failure){STAGE_ALL_RAILS, .check_count = 1, .is_only_slow = true};
}

static void second_check_with_a_slow_collective_is_evidence(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, GPUS_PER_NODE);
    fixture_record_healthy_history();
    fixture.customize_node = add_prior_failure_to_n5;
    inject_concurrent_busbw(5, 0, HALF_RAIL_BUSBW);
    fixture_run_check(5);
    assert_verdict("pass");
    inject_fault((struct fault){COLLECTIVE_STAGES, 5, .busbw = HALF_RAIL_BUSBW});
    fixture_run_check(5);
    assert_verdict("fail/unresolved suspects=n5");
    assert_string_equal(get_primary_entry()->rule_id, "uplink-not-excluded");
}

static void slow_collective_keeps_earlier_evidence_in_a_job_of_two(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, GPUS_PER_NODE);
    fixture_run_check(2);
    assert_true(has_passed_stage(&fixture.report.nodes[1], STAGE_ALL_RAILS));
    inject_fault(
        (struct fault){STAGE_MASK(ALL_RAILS) | COLLECTIVE_STAGES, 2, .busbw = HALF_RAIL_BUSBW});
    fixture_run_check(2);
    assert_true(has_passed_stage(&fixture.report.nodes[1], STAGE_RAIL));
    assert_false(has_passed_stage(&fixture.report.nodes[1], STAGE_ALL_RAILS));
}

/* Each node has its own switch. */
static void full_speed_across_switches_excludes_their_load(void **)
{
    fixture_init(TOPOLOGY_KNOWN, GPUS_PER_NODE);
    for (int host = 0; host < FIXTURE_NODE_COUNT; host++)
        fixture.cluster.hosts[host].topology = create_node_topology(host);
    inject_concurrent_busbw(2, 0, HALF_RAIL_BUSBW);
    fixture_run_check(6);
    assert_verdict("fail/unresolved suspects=n2");
}

static void threshold_missed_across_switches_is_a_fabric_fault(void **)
{
    fixture_init(TOPOLOGY_KNOWN, GPUS_PER_NODE);
    cluster_set_threshold(&fixture.cluster, TEST_ALL_RAILS, RAIL_THRESHOLD);
    inject_fault(
        (struct fault){STAGE_MASK(ALL_RAILS), .crosses_switches = true, .busbw = HALF_RAIL_BUSBW});
    fixture_run_check(5);
    assert_verdict("fail/fabric");
    assert_string_equal(fixture.report.rule_id, "uplink-load");
}

static void hang_needs_no_known_switch_to_flag_a_node(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, GPUS_PER_NODE);
    inject_fault((struct fault){STAGE_MASK(ALL_RAILS), 2, .outcome = OUTCOME_HANG});
    fixture_run_check(4);
    assert_verdict("fail/unresolved suspects=n2");
    assert_cause("concurrent-rails-broken");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(bottleneck_of_one_node_is_a_fault),
        FIXTURE_TEST(rails_below_one_root_port_may_divide_it_unequally),
        FIXTURE_TEST(shared_link_that_carries_less_than_one_rail_is_a_fault),
        FIXTURE_TEST(rails_that_use_the_same_two_nics_get_half_each),
        FIXTURE_TEST(rail_that_is_no_slower_than_alone_passes),
        FIXTURE_TEST(oversubscribed_uplinks_flag_no_node_at_any_job_size),
        FIXTURE_TEST(bottleneck_without_known_switches_only_warns),
        FIXTURE_TEST(bottleneck_that_slows_a_collective_makes_a_suspect),
        FIXTURE_TEST(second_check_with_a_slow_collective_is_evidence),
        FIXTURE_TEST(slow_collective_keeps_earlier_evidence_in_a_job_of_two),
        FIXTURE_TEST(full_speed_across_switches_excludes_their_load),
        FIXTURE_TEST(threshold_missed_across_switches_is_a_fabric_fault),
        FIXTURE_TEST(hang_needs_no_known_switch_to_flag_a_node),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
