/* The comparison of nodes with their baselines. The thresholds are too low to fail any node. */
#include <math.h>

#include "common/string_util.h"
#include "t/unit/lib/fixture.h"

enum {
    FIRST_BASELINE_CHECK_COUNT = 3,
    BATCH_CHECK_COUNT = 7,
    BASELINE_RESET_CHECK_COUNT = 5,
    LOW_THRESHOLD = 5
};

static void init_with_history(enum topology_mode topology_mode)
{
    fixture_init(topology_mode, 2);
    fixture.cluster.keeps_history = true;
    fixture.cluster.thresholds.count = 0;
    cluster_set_threshold(&fixture.cluster, TEST_NODE, LOW_THRESHOLD);
    cluster_set_threshold(&fixture.cluster, TEST_RAIL, LOW_THRESHOLD);
}

static void run_passing_checks(int check_count, int job_size)
{
    for (int i = 0; i < check_count; i++) {
        fixture_run_check(job_size);
        assert_verdict("pass");
    }
}

static void init_with_baselines(enum topology_mode topology_mode)
{
    init_with_history(topology_mode);
    run_passing_checks(BATCH_CHECK_COUNT, FIXTURE_NODE_COUNT);
}

static void inject_slow_network(int node, double speed_ratio)
{
    inject_fault((struct fault){NETWORK_STAGES, node, .busbw = speed_ratio * HEALTHY_RAIL_BUSBW});
}

static void inject_slow_intra_node_links(int node, double speed_ratio)
{
    inject_fault((struct fault){STAGE_MASK(NODE), node, .busbw = speed_ratio * HEALTHY_NODE_BUSBW});
}

/* Returns the baseline of the first rail of `node` in percent of a healthy rail, or 0. */
static int get_rail_baseline_percent(int node)
{
    const struct history *history = &fixture.cluster.hosts[node - 1].baseline_history;
    for (int i = 0; i < history->series_count; i++)
        if (history->series[i].key.test == TEST_RAIL)
            return (int)lround(100 * history->series[i].baseline / HEALTHY_RAIL_BUSBW);
    return 0;
}

static void assert_regression(const char *expected_verdict)
{
    assert_verdict(expected_verdict);
    assert_cause("regression");
}

static void three_passed_checks_create_a_baseline(void **)
{
    init_with_history(TOPOLOGY_SINGLE_SWITCH);
    run_passing_checks(FIRST_BASELINE_CHECK_COUNT - 1, 4);
    assert_int_equal(get_rail_baseline_percent(2), 0);
    run_passing_checks(1, 4);
    assert_int_equal(get_rail_baseline_percent(2), 100);
    inject_slow_network(2, 0.7);
    fixture_run_check(4);
    assert_regression("fail/node culprits=n2");
    assert_string_equal(get_primary_entry()->reason, "rail 0 (mlx5_0) 32.2 < baseline 46 GB/s");
}

static void slow_node_above_the_threshold_passes_without_a_baseline(void **)
{
    init_with_history(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(2, 0.7);
    run_passing_checks(2 * BATCH_CHECK_COUNT, 4);
    assert_int_equal(get_rail_baseline_percent(2), 70);
}

static void regression_is_isolated_at_any_index_and_job_size(void **)
{
    for (int job_size = 3; job_size <= 8; job_size++)
        for (int slow_node = 1; slow_node <= job_size; slow_node++) {
            init_with_history(TOPOLOGY_SINGLE_SWITCH);
            run_passing_checks(FIRST_BASELINE_CHECK_COUNT, job_size);
            inject_slow_network(slow_node, 0.7);
            fixture_run_check(job_size);
            AUTO_FREE char *expected = xformat("fail/node culprits=n%d", slow_node);
            assert_regression(expected);
        }
}

static void drop_fails_only_beyond_the_tolerance(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(2, 0.86);
    run_passing_checks(3 * BASELINE_RESET_CHECK_COUNT, 4);
    inject_slow_network(2, 0.84);
    fixture_run_check(4);
    fixture_run_retest_jobs();
    assert_regression("fail/node culprits=n2");
}

static void regression_without_topology_needs_retest_jobs(void **)
{
    init_with_baselines(TOPOLOGY_UNKNOWN);
    inject_slow_network(2, 0.7);
    fixture_run_check(4);
    assert_regression("fail/unresolved suspects=n2");
    fixture_run_retest_jobs();
    assert_regression("fail/node culprits=n2");
    assert_int_equal(get_rail_baseline_percent(2), 100);
}

static void retest_job_needs_no_peers_with_baselines(void **)
{
    init_with_history(TOPOLOGY_UNKNOWN);
    run_passing_checks(FIRST_BASELINE_CHECK_COUNT, 4);
    inject_slow_network(2, 0.7);
    fixture_run_check(4);
    fixture_run_retest_jobs();
    assert_regression("fail/node culprits=n2");
}

static void node_behind_a_slow_uplink_is_released(void **)
{
    init_with_baselines(TOPOLOGY_UNKNOWN);
    inject_fault((struct fault){NETWORK_STAGES, .crosses_switches = true,
                                .busbw = 0.7 * HEALTHY_RAIL_BUSBW});
    fixture_run_check(5);
    assert_verdict("fail/unresolved suspects=n5");
    fixture_run_retest_jobs();
    assert_verdict("fail/fabric");
}

static void intra_node_regression_needs_two_peers(void **)
{
    init_with_baselines(TOPOLOGY_UNKNOWN);
    inject_slow_intra_node_links(2, 0.7);
    fixture_run_check(3);
    assert_regression("fail/node culprits=n2");
    fixture_run_check(2);
    assert_regression("fail/unresolved suspects=n2");
    fixture_run_retest_jobs();
    assert_regression("fail/node culprits=n2");
}

static void gradual_degradation_does_not_lower_the_baseline(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(2, 1);
    while (fixture.faults[0].busbw > 0.852 * HEALTHY_RAIL_BUSBW) {
        run_passing_checks(1, 4);
        assert_int_equal(get_rail_baseline_percent(2), 100);
        fixture.faults[0].busbw -= 0.001 * HEALTHY_RAIL_BUSBW;
    }
    fixture.faults[0].busbw = 0.848 * HEALTHY_RAIL_BUSBW;
    fixture_run_check(4);
    fixture_run_retest_jobs();
    assert_regression("fail/node culprits=n2");
}

static void unconfirmed_regression_is_evaluated_in_a_larger_job(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_intra_node_links(1, 0.7);
    run_passing_checks(4 * BASELINE_RESET_CHECK_COUNT, 1);
    fixture_run_check(4);
    assert_regression("fail/node culprits=n1");
}

static void shared_regression_resets_baselines_and_drains_no_node(void **)
{
    for (int job_size = 2; job_size <= 9; job_size++) {
        init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
        inject_slow_network(ANY_NODE, 0.7);
        inject_slow_intra_node_links(ANY_NODE, 0.7);
        run_passing_checks(1, job_size);
        assert_cause("shared-change");
        run_passing_checks(BASELINE_RESET_CHECK_COUNT - 1, job_size);
        assert_int_equal(get_rail_baseline_percent(2), 70);
        run_passing_checks(2, job_size);
        assert_null(get_primary_cause());
    }
}

static void reset_baselines_detect_the_next_regression(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(ANY_NODE, 0.7);
    run_passing_checks(BASELINE_RESET_CHECK_COUNT, 4);
    inject_slow_network(3, 0.7 * 0.7);
    fixture_run_check(4);
    assert_regression("fail/node culprits=n3");
}

static void previous_baselines_are_restored_after_a_recovery(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(ANY_NODE, 0.7);
    run_passing_checks(BATCH_CHECK_COUNT, 4);
    fixture.fault_count = 0;
    run_passing_checks(1, 4);
    assert_int_equal(get_rail_baseline_percent(2), 100);
}

static void node_that_missed_a_shared_regression_is_not_flagged(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_network(ANY_NODE, 0.7);
    run_passing_checks(BATCH_CHECK_COUNT, 4);
    assert_int_equal(get_rail_baseline_percent(5), 100);
    run_passing_checks(BASELINE_RESET_CHECK_COUNT, 5);
    assert_int_equal(get_rail_baseline_percent(5), 70);
}

/* The peers' drop of 14% is within Tolerance, and n2's drop of 16% is not. */
static void always_slower_node_is_not_flagged_for_a_shared_regression(void **)
{
    init_with_history(TOPOLOGY_SINGLE_SWITCH);
    inject_slow_intra_node_links(2, 0.7);
    run_passing_checks(BATCH_CHECK_COUNT, 4);
    inject_slow_intra_node_links(ANY_NODE, 0.86);
    inject_slow_intra_node_links(2, 0.7 * 0.84);
    run_passing_checks(3 * BASELINE_RESET_CHECK_COUNT, 4);
    inject_slow_intra_node_links(2, 0.7 * 0.84 * 0.7);
    fixture_run_check(4);
    assert_regression("fail/node culprits=n2");
}

static void upgrade_driver_of_n2(int number, struct node *node)
{
    if (number == 2)
        replace_text(&node->driver_version, "newer");
}

static void replace_gpu_of_n2(int number, struct node *node)
{
    if (number == 2)
        node->gpus[1].uuid = xstrdup("GPU-spare");
}

static void new_driver_or_gpu_resets_baselines(void **)
{
    void (*const customizers[])(int, struct node *) = {upgrade_driver_of_n2, replace_gpu_of_n2};
    for (size_t i = 0; i < COUNT_OF(customizers); i++) {
        init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
        fixture.customize_node = customizers[i];
        inject_slow_network(2, 0.7);
        run_passing_checks(FIRST_BASELINE_CHECK_COUNT, 4);
        assert_int_equal(get_rail_baseline_percent(2), 70);
        assert_int_equal(get_rail_baseline_percent(1), 100);
    }
}

static void occupy_gpu_of_n2(int number, struct node *node)
{
    if (number == 2)
        symptom_set_add(&node->symptoms, SYMPTOM_GPU_IN_USE);
}

static void shared_node_neither_uses_nor_updates_its_baseline(void **)
{
    init_with_baselines(TOPOLOGY_SINGLE_SWITCH);
    fixture.customize_node = occupy_gpu_of_n2;
    inject_slow_network(2, 0.7);
    run_passing_checks(2 * BATCH_CHECK_COUNT, 4);
    assert_int_equal(get_rail_baseline_percent(2), 100);
}

static void one_high_measurement_does_not_raise_the_baseline(void **)
{
    init_with_history(TOPOLOGY_SINGLE_SWITCH);
    for (int i = 0; i < 3 * BATCH_CHECK_COUNT; i++) {
        fixture.fault_count = 0;
        inject_slow_network(ANY_NODE, i % BATCH_CHECK_COUNT == 1 ? 1 : 0.5);
        run_passing_checks(1, 4);
    }
    assert_int_equal(get_rail_baseline_percent(2), 50);
    fixture.fault_count = 0;
    run_passing_checks(BATCH_CHECK_COUNT, 4);
    assert_int_equal(get_rail_baseline_percent(2), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(three_passed_checks_create_a_baseline),
        FIXTURE_TEST(slow_node_above_the_threshold_passes_without_a_baseline),
        FIXTURE_TEST(regression_is_isolated_at_any_index_and_job_size),
        FIXTURE_TEST(drop_fails_only_beyond_the_tolerance),
        FIXTURE_TEST(regression_without_topology_needs_retest_jobs),
        FIXTURE_TEST(retest_job_needs_no_peers_with_baselines),
        FIXTURE_TEST(node_behind_a_slow_uplink_is_released),
        FIXTURE_TEST(intra_node_regression_needs_two_peers),
        FIXTURE_TEST(gradual_degradation_does_not_lower_the_baseline),
        FIXTURE_TEST(unconfirmed_regression_is_evaluated_in_a_larger_job),
        FIXTURE_TEST(shared_regression_resets_baselines_and_drains_no_node),
        FIXTURE_TEST(reset_baselines_detect_the_next_regression),
        FIXTURE_TEST(previous_baselines_are_restored_after_a_recovery),
        FIXTURE_TEST(node_that_missed_a_shared_regression_is_not_flagged),
        FIXTURE_TEST(always_slower_node_is_not_flagged_for_a_shared_regression),
        FIXTURE_TEST(new_driver_or_gpu_resets_baselines),
        FIXTURE_TEST(shared_node_neither_uses_nor_updates_its_baseline),
        FIXTURE_TEST(one_high_measurement_does_not_raise_the_baseline),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
