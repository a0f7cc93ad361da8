/* The order of the stages, their participants, and the restarts between them. */
#include "t/unit/lib/timed_check.h"

enum { SLOW_BUSBW = 20 };

static void passing_check_without_cliques_has_no_restart(void **)
{
    run_timed_check(&(struct timed_job){4});
    assert_stages("start node rail all_rails world");
    run_timed_check(&(struct timed_job){4, .nodes_per_clique = 1});
    assert_stages("start node rail all_rails world");
    assert_true(fixture.report.nodes[0].is_healthy);
}

static void all_rails_needs_two_gpus_and_two_nodes(void **)
{
    run_timed_check(&(struct timed_job){4, .gpus_per_node = 1});
    assert_stages("start rail world");
    run_timed_check(&(struct timed_job){1});
    assert_stages("start node world");
}

static void all_rails_repeats_the_pairs_and_the_size_of_rail(void **)
{
    for (int node_count = 2; node_count <= TIMED_NODE_COUNT; node_count++) {
        run_timed_check(&(struct timed_job){node_count, .gpus_per_node = 2});
        char *lists[TEST_COUNT] = {};
        for (int i = 0; i < fixture.report.result_count; i++) {
            const struct test_result *result = &fixture.report.results[i];
            if (get_test_scope(result->test) == SCOPE_RAIL &&
                result->bytes == get_test(TEST_RAIL)->default_bytes)
                xappend(&lists[result->test], "%s-%s ", result->node_names.items[0],
                        result->node_names.items[1]);
        }
        assert_string_equal(lists[TEST_ALL_RAILS], lists[TEST_RAIL]);
        free(lists[TEST_ALL_RAILS]);
        free(lists[TEST_RAIL]);
    }
}

static void clique_costs_one_restart(void **)
{
    run_timed_check(&(struct timed_job){4, .nodes_per_clique = 2});
    assert_verdict("pass");
    assert_stages("start node rail all_rails start nvlink world");
    run_timed_check(&(struct timed_job){4, .nodes_per_clique = 3});
    assert_stages("start node rail all_rails start nvlink nvlink world");
}

static void node_alone_in_its_clique_is_healthy_without_the_nvlink_test(void **)
{
    run_timed_check(&(struct timed_job){4, .nodes_per_clique = 3});
    assert_verdict("pass");
    assert_true(has_passed_stage(&fixture.report.nodes[2], STAGE_NVLINK));
    assert_false(has_passed_stage(&fixture.report.nodes[3], STAGE_NVLINK));
    assert_true(fixture.report.nodes[3].is_healthy);
}

static void nvlink_failure_is_retested_within_its_clique(void **)
{
    struct timed_node node = {.fault_stages = STAGE_MASK(NVLINK), .outcome = OUTCOME_ERROR};
    run_timed_check(&(struct timed_job){8, .nodes_per_clique = 4, .nodes[4] = &node});
    assert_verdict("fail/node culprits=n4");
    run_timed_check(&(struct timed_job){8, .nodes_per_clique = 2, .nodes[4] = &node});
    assert_verdict("fail/unresolved suspects=n3,n4");
}

static void flagged_node_ends_the_check_before_the_supplementary_stages(void **)
{
    struct timed_node node = {.fault_stages = NETWORK_STAGES, .busbw = SLOW_BUSBW};
    struct timed_job job = {4, .nodes_per_clique = 4, .nodes[2] = &node};
    run_timed_check(&job);
    assert_stages("start node rail rail rail");
    assert_true(fixture.report.nodes[0].is_healthy);
    job.is_retest_job = true;
    run_timed_check(&job);
    assert_verdict("fail/node culprits=n2");
    assert_true(has_passed_stage(&fixture.report.nodes[0], STAGE_NVLINK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(passing_check_without_cliques_has_no_restart),
        FIXTURE_TEST(all_rails_needs_two_gpus_and_two_nodes),
        FIXTURE_TEST(all_rails_repeats_the_pairs_and_the_size_of_rail),
        FIXTURE_TEST(clique_costs_one_restart),
        FIXTURE_TEST(node_alone_in_its_clique_is_healthy_without_the_nvlink_test),
        FIXTURE_TEST(nvlink_failure_is_retested_within_its_clique),
        FIXTURE_TEST(flagged_node_ends_the_check_before_the_supplementary_stages),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
