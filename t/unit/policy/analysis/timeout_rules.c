/* The verdict of a check that times out, or that the job's options have shortened. */
#include "t/unit/lib/timed_check.h"

enum { SHORT_TIMEOUT_SECONDS = 16, SLOW_BUSBW = 30 };

/* With these steps, a Timeout of 10 s allows one round of `rail`. */
static struct timed_job create_one_round_job(int node_count)
{
    return (struct timed_job){node_count, .timeout_seconds = 10, .other_nodes.step_seconds = 2};
}

static const struct timed_node slow_node = {.fault_stages = NETWORK_STAGES, .busbw = SLOW_BUSBW};

static void timeout_names_the_stage_that_used_the_time(void **)
{
    struct timed_job job = create_one_round_job(5);
    run_timed_check(&job);
    assert_verdict("unknown");
    assert_string_equal(
        fixture.report.summary,
        "the check did not finish within its Timeout of 10 s; the rail stage took 8 s");
}

static void slow_trial_that_cannot_be_repeated_makes_suspects(void **)
{
    struct timed_job job = create_one_round_job(5);
    job.nodes[4] = &slow_node;
    run_timed_check(&job);
    assert_verdict("fail/unresolved suspects=n3,n4");
    assert_flagged_by("unrepeated-failure", "rail-slow");
    assert_string_equal(fixture.report.summary,
                        "rail 30 GB/s (min 42); the check did not finish within its Timeout of "
                        "10 s; the rail stage took 8 s");
}

static void peer_that_passes_on_one_rail_is_no_suspect(void **)
{
    struct timed_job job = {5, 2, .timeout_seconds = 10, .other_nodes.rail_delay_seconds = 4};
    job.nodes[4] = &slow_node;
    run_timed_check(&job);
    assert_verdict("fail/unresolved suspects=n4");
}

static void step_below_its_threshold_counts_although_its_trial_is_unfinished(void **)
{
    struct timed_node node = slow_node;
    node.step_seconds = 3;
    run_timed_check(&(struct timed_job){4, .timeout_seconds = 10, .nodes[4] = &node});
    assert_verdict("fail/unresolved suspects=n3,n4");
}

static void single_result_within_the_spread_of_peers_flags_no_node(void **)
{
    struct timed_job job = create_one_round_job(5);
    job.nodes[4] =
        &(struct timed_node){.fault_stages = NETWORK_STAGES, .busbw = RAIL_THRESHOLD - 1};
    run_timed_check(&job);
    assert_verdict("unknown");
}

static void single_failure_of_most_nodes_is_a_site_fault(void **)
{
    struct timed_job job = create_one_round_job(5);
    job.other_nodes.fault_stages = NETWORK_STAGES;
    job.other_nodes.busbw = SLOW_BUSBW;
    run_timed_check(&job);
    assert_verdict("fail/site");
}

static void node_that_fails_with_each_of_its_peers_is_no_site_fault(void **)
{
    for (int number = 1; number <= 3; number++)
        for (int timeout = 5; timeout <= 30; timeout++) {
            struct timed_job job = {3, .timeout_seconds = timeout, .is_retest_job = true,
                                    .other_nodes.step_seconds = 2};
            struct timed_node node = slow_node;
            node.step_seconds = 2;
            job.nodes[number] = &node;
            run_timed_check(&job);
            assert_int_not_equal(fixture.report.fault_domain, FAULT_DOMAIN_SITE);
            AUTO_FREE char *name = xformat("n%d", number);
            if (fixture.report.verdict == VERDICT_FAIL)
                assert_true(report_find_suspect(&fixture.report, name) ||
                            report_find_faulty_node(&fixture.report, name));
        }
}

static void failure_survives_a_restart_that_the_timeout_interrupts(void **)
{
    struct timed_node node = {.fault_stages = STAGE_MASK(NODE), .outcome = OUTCOME_ERROR};
    run_timed_check(
        &(struct timed_job){4, .timeout_seconds = 10, .start_seconds = 6, .nodes[2] = &node});
    assert_verdict("fail/unresolved suspects=n2");
    assert_flagged_by("unrepeated-failure", "gpu-link-broken");
    assert_false(fixture.report.nodes[1].has_failed_start);
}

static void single_failure_of_a_collective_fails_the_check(void **)
{
    struct timed_job job = {
        4, .timeout_seconds = 10, .setup_seconds = 2.2,
        .other_nodes = {.fault_stages = COLLECTIVE_STAGES, .busbw = SLOW_BUSBW}};
    run_timed_check(&job);
    assert_verdict("fail/fabric");
    assert_false(fixture.report.has_hard_failure);
    job.other_nodes.outcome = OUTCOME_ERROR;
    run_timed_check(&job);
    assert_verdict("fail/fabric");
    assert_true(fixture.report.has_hard_failure);
}

static void slow_setup_is_no_hang_in_a_shortened_check(void **)
{
    struct timed_job job = {4, .start_seconds = 1,
                            .nodes[2] = &(struct timed_node){.setup_seconds = 9}};
    run_timed_check(&job);
    assert_verdict("pass");
    job.is_shortened = true;
    for (int timeout = 3; timeout < DEFAULT_TIMEOUT_SECONDS; timeout++) {
        job.timeout_seconds = timeout;
        run_timed_check(&job);
        assert_int_not_equal(fixture.report.verdict, VERDICT_FAIL);
    }
}

static void shortened_check_drains_no_node_for_a_hang(void **)
{
    struct timed_node node = {.fault_stages = NETWORK_STAGES, .outcome = OUTCOME_HANG};
    struct timed_job job = {4, .timeout_seconds = SHORT_TIMEOUT_SECONDS, .nodes[2] = &node};
    run_timed_check(&job);
    assert_verdict("fail/node culprits=n2");
    job.is_shortened = true;
    run_timed_check(&job);
    assert_verdict("fail/unresolved suspects=n2");
    assert_flagged_by("shortened-check", "rail-broken");
    node.outcome = OUTCOME_WRONG_DATA;
    run_timed_check(&job);
    assert_verdict("fail/node culprits=n2");
}

static void trial_that_outlasts_a_short_check_leads_to_a_retest_job(void **)
{
    struct timed_node node = {.fault_stages = STAGE_MASK(NODE), .outcome = OUTCOME_HANG};
    for (int node_count = 1; node_count <= 4; node_count++) {
        run_timed_check(&(struct timed_job){node_count, .timeout_seconds = SHORT_TIMEOUT_SECONDS,
                                            .is_shortened = true, .start_seconds = 5,
                                            .nodes[1] = &node});
        assert_verdict("unknown suspects=n1");
        assert_flagged_by("unfinished-trial", "test-unfinished");
    }
    assert_string_equal(
        fixture.report.summary,
        "the check did not finish in the 16 s that the job allows; the node stage took 11 s");
}

static void healthy_nodes_are_not_flagged_at_any_timeout(void **)
{
    for (int node_count = 1; node_count <= TIMED_NODE_COUNT; node_count++)
        for (int timeout = 2; timeout <= 2 * SHORT_TIMEOUT_SECONDS; timeout++) {
            run_timed_check(&(struct timed_job){node_count, .nodes_per_clique = 4,
                                                .timeout_seconds = timeout, .is_shortened = true,
                                                .start_seconds = 3, .setup_seconds = 2.8});
            assert_int_not_equal(fixture.report.verdict, VERDICT_FAIL);
            assert_int_equal(report_count_flagged(&fixture.report), 0);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(timeout_names_the_stage_that_used_the_time),
        FIXTURE_TEST(slow_trial_that_cannot_be_repeated_makes_suspects),
        FIXTURE_TEST(peer_that_passes_on_one_rail_is_no_suspect),
        FIXTURE_TEST(step_below_its_threshold_counts_although_its_trial_is_unfinished),
        FIXTURE_TEST(single_result_within_the_spread_of_peers_flags_no_node),
        FIXTURE_TEST(single_failure_of_most_nodes_is_a_site_fault),
        FIXTURE_TEST(node_that_fails_with_each_of_its_peers_is_no_site_fault),
        FIXTURE_TEST(failure_survives_a_restart_that_the_timeout_interrupts),
        FIXTURE_TEST(single_failure_of_a_collective_fails_the_check),
        FIXTURE_TEST(slow_setup_is_no_hang_in_a_shortened_check),
        FIXTURE_TEST(shortened_check_drains_no_node_for_a_hang),
        FIXTURE_TEST(trial_that_outlasts_a_short_check_leads_to_a_retest_job),
        FIXTURE_TEST(healthy_nodes_are_not_flagged_at_any_timeout),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
