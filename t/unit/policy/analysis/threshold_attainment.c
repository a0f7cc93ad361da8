/* A threshold that was never met flags no node and delays no job; one that was met is not blamed.
 */
#include "t/unit/lib/fixture.h"

enum { HIGH_RAIL_THRESHOLD = 2 * HEALTHY_RAIL_BUSBW, SLOW_RAIL_BUSBW = 21 };

static void init_with_high_threshold(enum test test, bool has_history)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    cluster_set_threshold(&fixture.cluster, test,
                          test == TEST_NODE ? 2 * HEALTHY_NODE_BUSBW : HIGH_RAIL_THRESHOLD);
    if (has_history)
        fixture_record_healthy_history();
}

static void unmet_threshold_flags_no_node_and_adds_no_delay(void **)
{
    for (enum test test = TEST_NODE; test <= TEST_RAIL; test++)
        for (int job_size = 3; job_size <= 9; job_size++)
            for (int has_history = 0; has_history <= 1; has_history++) {
                init_with_high_threshold(test, has_history);
                fixture_run_check(job_size);
                assert_verdict("fail/site");
                assert_cause("floor-too-high");
                assert_true(get_total_delay_seconds() == 0);
                assert_int_equal(fixture.report.shared_misses[0].test, test);
                assert_true(fixture.report.shared_misses[0].is_never_met);
            }
}

static void histories_make_repeats_of_an_unmet_threshold_unnecessary(void **)
{
    init_with_high_threshold(TEST_RAIL, true);
    fixture_run_check(6);
    assert_int_equal(count_report_rounds(STAGE_RAIL), 1);
    init_with_high_threshold(TEST_NODE, true);
    fixture_run_check(6);
    assert_int_equal(count_report_rounds(STAGE_NODE), 1);
}

static void suspects_without_peers_are_marked_and_not_delayed(void **)
{
    for (int job_size = 1; job_size <= 2; job_size++) {
        init_with_high_threshold(job_size == 1 ? TEST_NODE : TEST_RAIL, true);
        fixture_run_check(job_size);
        assert_int_equal(fixture.report.suspect_count, job_size);
        assert_true(get_primary_entry()->threshold_miss.is_never_met);
        assert_true(get_total_delay_seconds() == 0);
    }
}

static void unmet_threshold_hides_no_slow_node(void **)
{
    for (int job_size = 3; job_size <= FIXTURE_NODES_PER_SWITCH; job_size++)
        for (int node = 1; node <= job_size; node++)
            for (int has_history = 0; has_history <= 1; has_history++) {
                init_with_high_threshold(TEST_RAIL, has_history);
                inject_fault((struct fault){NETWORK_STAGES, node, .busbw = SLOW_RAIL_BUSBW});
                fixture_run_check(job_size);
                AUTO_FREE char *expected = xformat("fail/unresolved suspects=n%d", node);
                assert_verdict(expected);
                assert_true(get_primary_entry()->threshold_miss.threshold == 0);
            }
}

static void threshold_that_was_met_is_not_called_too_high(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    fixture_record_healthy_history();
    inject_fault((struct fault){NETWORK_STAGES, .busbw = SLOW_RAIL_BUSBW});
    fixture_run_check(8);
    assert_verdict("fail/site");
    assert_cause("shared-change");
    assert_false(fixture.report.shared_misses[0].is_never_met);
}

static void threshold_that_was_barely_met_is_too_high(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 1);
    fixture_record_healthy_history();
    inject_fault((struct fault){STAGE_MASK(RAIL), .busbw = RAIL_THRESHOLD - 1});
    fixture_run_check(8);
    assert_cause("floor-too-high");
}

static void threshold_that_was_barely_met_makes_no_suspect_in_a_small_job(void **)
{
    for (int job_size = 1; job_size <= 3; job_size++) {
        fixture_init(TOPOLOGY_UNKNOWN, 2);
        fixture_record_healthy_history();
        inject_fault((struct fault){STAGE_MASK(NODE), .busbw = NODE_THRESHOLD - 1});
        inject_fault((struct fault){STAGE_MASK(RAIL), .busbw = 0.82 * HEALTHY_RAIL_BUSBW});
        fixture_run_check(job_size);
        assert_verdict("fail/site");
        assert_true(get_total_delay_seconds() == 0);
    }
}

static void slowness_beside_another_job_adds_no_delay(void **)
{
    for (int is_contended = 0; is_contended <= 1; is_contended++) {
        fixture_init(TOPOLOGY_UNKNOWN, 1);
        fixture.cluster.hosts[1].is_contended = is_contended;
        inject_fault((struct fault){NETWORK_STAGES, 2, .busbw = SLOW_RAIL_BUSBW});
        fixture_run_check(4);
        assert_verdict("fail/unresolved suspects=n2");
        assert_int_equal(fixture.report.nodes[1].is_contended, is_contended);
        assert_int_equal(get_total_delay_seconds() == 0, is_contended);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(unmet_threshold_flags_no_node_and_adds_no_delay),
        FIXTURE_TEST(histories_make_repeats_of_an_unmet_threshold_unnecessary),
        FIXTURE_TEST(suspects_without_peers_are_marked_and_not_delayed),
        FIXTURE_TEST(unmet_threshold_hides_no_slow_node),
        FIXTURE_TEST(threshold_that_was_met_is_not_called_too_high),
        FIXTURE_TEST(threshold_that_was_barely_met_is_too_high),
        FIXTURE_TEST(threshold_that_was_barely_met_makes_no_suspect_in_a_small_job),
        FIXTURE_TEST(slowness_beside_another_job_adds_no_delay),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
