/* At the published start and setup times, a hang gets its verdict within the default Timeout. */
#include "t/unit/lib/timed_check.h"

/* Eight H100s or B200s need 9 to 18 s from their start to the first barrier, of which the setup of
 * the communicator is up to 2.8 s. The fastest setup is 0.66 s. */
static const struct {
    double start_seconds, setup_seconds;
} published_times[] = {{2, 0.66}, {5, 2.8}, {6.5, 2.5}, {11, 2.8}, {15.5, 2.5}};

static void run_at_published_time(size_t time_index, struct timed_job job)
{
    job.start_seconds = published_times[time_index].start_seconds;
    job.setup_seconds = published_times[time_index].setup_seconds;
    run_timed_check(&job);
    assert_true(fixture.elapsed_seconds <= DEFAULT_TIMEOUT_SECONDS);
}

static void healthy_nodes_pass(void **)
{
    for (size_t i = 0; i < COUNT_OF(published_times); i++)
        for (int node_count = 1; node_count <= TIMED_NODE_COUNT; node_count++) {
            run_at_published_time(i, (struct timed_job){node_count});
            assert_verdict("pass");
            run_at_published_time(i, (struct timed_job){node_count, 4, .nodes_per_clique = 18});
            assert_verdict("pass");
        }
}

static void rail_hang_is_isolated(void **)
{
    struct timed_node node = {.fault_stages = NETWORK_STAGES, .outcome = OUTCOME_HANG};
    for (size_t i = 0; i < COUNT_OF(published_times); i++) {
        run_at_published_time(i, (struct timed_job){4, .nodes[2] = &node});
        assert_verdict("fail/node culprits=n2");
    }
}

/* At the longest start times a second hang does not fit, and a retest job provides it. */
static void intra_node_hang_is_isolated_by_the_first_retest_job(void **)
{
    for (size_t i = 0; i < COUNT_OF(published_times); i++) {
        struct timed_node node = {.fault_stages = STAGE_MASK(NODE), .outcome = OUTCOME_HANG};
        run_at_published_time(i, (struct timed_job){3, .nodes[2] = &node});
        assert_verdict(published_times[i].start_seconds <= 11 ? "fail/node culprits=n2"
                                                              : "fail/unresolved suspects=n2");
        node.prior_fault_stages = STAGE_MASK(NODE);
        run_at_published_time(i, (struct timed_job){3, .is_retest_job = true, .nodes[2] = &node});
        assert_verdict("fail/node culprits=n2");
    }
}

static void collective_hang_of_two_nodes_is_seen_twice(void **)
{
    struct timed_node node = {.fault_stages = COLLECTIVE_STAGES, .outcome = OUTCOME_HANG};
    for (size_t i = 0; i < COUNT_OF(published_times); i++) {
        run_at_published_time(i, (struct timed_job){2, .nodes[2] = &node});
        assert_verdict("fail/unresolved suspects=n1,n2");
        assert_stages("start node rail all_rails world start world");
        assert_true(fixture.elapsed_seconds < DEFAULT_TIMEOUT_SECONDS);
    }
}

static void collective_hang_fails_a_job_of_up_to_512_ranks(void **)
{
    struct timed_node node = {.fault_stages = COLLECTIVE_STAGES, .outcome = OUTCOME_HANG};
    for (size_t i = 0; i < COUNT_OF(published_times); i++)
        for (int node_count = 4; node_count <= 64; node_count *= 4) {
            run_at_published_time(i, (struct timed_job){node_count, .nodes[2] = &node});
            assert_int_equal(fixture.report.verdict, VERDICT_FAIL);
            assert_true(fixture.report.has_hard_failure);
        }
}

static void larger_collective_that_outlasts_the_timeout_stops_no_job(void **)
{
    struct timed_node node = {.fault_stages = COLLECTIVE_STAGES, .outcome = OUTCOME_HANG};
    run_timed_check(&(struct timed_job){256, .nodes[2] = &node});
    assert_verdict("unknown");
    assert_string_equal(
        fixture.report.summary,
        "the check did not finish within its Timeout of 60 s; the world stage took 57 s");
}

static void slow_setup_of_one_node_is_no_hang(void **)
{
    run_timed_check(&(struct timed_job){4, .nodes[2] = &(struct timed_node){.setup_seconds = 12}});
    assert_verdict("pass");
    assert_stages("start node rail all_rails world");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(healthy_nodes_pass),
        FIXTURE_TEST(rail_hang_is_isolated),
        FIXTURE_TEST(intra_node_hang_is_isolated_by_the_first_retest_job),
        FIXTURE_TEST(collective_hang_of_two_nodes_is_seen_twice),
        FIXTURE_TEST(collective_hang_fails_a_job_of_up_to_512_ranks),
        FIXTURE_TEST(larger_collective_that_outlasts_the_timeout_stops_no_job),
        FIXTURE_TEST(slow_setup_of_one_node_is_no_hang),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
