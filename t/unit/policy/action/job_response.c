/* What happens to the job after each verdict. */
#include "policy/action/job_response.h"
#include "t/unit/lib/support.h"

static struct response_inputs create_batch_inputs(enum fault_domain fault_domain)
{
    return (struct response_inputs){.verdict = VERDICT_FAIL,
                                    .fault_domain = fault_domain,
                                    .action_mode = ACTION_MODE_DRAIN,
                                    .is_batch = true,
                                    .may_requeue = true,
                                    .has_removed_node = fault_domain >= FAULT_DOMAIN_UNRESOLVED,
                                    .avoids_faulty_nodes = true};
}

#define assert_response(inputs, expected)                                                          \
    assert_int_equal(decide_job_response(&(inputs)).response, expected)

TEST(only_a_failure_can_stop_a_job)
{
    struct response_inputs inputs = {.verdict = VERDICT_PASS, .on_fail = ON_FAIL_CANCEL};
    assert_response(inputs, JOB_RESPONSE_START);
    assert_null(decide_job_response(&inputs).note);
    inputs.verdict = VERDICT_UNKNOWN;
    assert_response(inputs, JOB_RESPONSE_START);
    assert_string_equal(decide_job_response(&inputs).note, "warning: your job starts unchecked");
}

TEST(auto_stops_a_job_only_where_a_retry_may_succeed)
{
    static const struct {
        enum fault_domain fault_domain;
        bool has_hard_failure;
        enum job_response response;
    } cases[] = {
        {FAULT_DOMAIN_NODE, false, JOB_RESPONSE_REQUEUE},
        {FAULT_DOMAIN_UNRESOLVED, false, JOB_RESPONSE_REQUEUE},
        {FAULT_DOMAIN_FABRIC, true, JOB_RESPONSE_REQUEUE},
        {FAULT_DOMAIN_FABRIC, false, JOB_RESPONSE_START},
        {FAULT_DOMAIN_SITE, true, JOB_RESPONSE_START},
        {FAULT_DOMAIN_SITE, false, JOB_RESPONSE_START},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct response_inputs inputs = create_batch_inputs(cases[i].fault_domain);
        inputs.has_hard_failure = cases[i].has_hard_failure;
        assert_response(inputs, cases[i].response);
    }
}

TEST(a_job_that_cannot_be_requeued_is_cancelled)
{
    struct response_inputs interactive = create_batch_inputs(FAULT_DOMAIN_NODE),
                           no_requeue = interactive;
    interactive.is_batch = false;
    no_requeue.may_requeue = false;
    assert_response(interactive, JOB_RESPONSE_CANCEL);
    assert_response(no_requeue, JOB_RESPONSE_CANCEL);
}

TEST(a_job_that_requires_a_removed_node_waits_for_it)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NODE);
    inputs.requires_removed_node = true;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
    assert_non_null(strstr(decide_job_response(&inputs).note, "waits for a node"));
}

TEST(a_fault_that_stays_in_service_cancels_only_for_wrong_data_or_on_request)
{
    for (enum fault_domain fault_domain = FAULT_DOMAIN_FABRIC; fault_domain <= FAULT_DOMAIN_NODE;
         fault_domain++)
        for (int is_batch = 0; is_batch <= 1; is_batch++) {
            struct response_inputs inputs = create_batch_inputs(fault_domain);
            inputs.has_hard_failure = true;
            inputs.is_batch = is_batch;
            inputs.may_requeue = inputs.has_removed_node = false;
            assert_response(inputs, JOB_RESPONSE_START);
            inputs.has_wrong_data = true;
            assert_response(inputs, JOB_RESPONSE_CANCEL);
            inputs.has_wrong_data = false;
            inputs.on_fail = ON_FAIL_CANCEL;
            assert_response(inputs, JOB_RESPONSE_CANCEL);
        }
}

TEST(a_job_is_requeued_only_if_it_can_avoid_a_node_that_stays_in_service)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NODE);
    inputs.has_removed_node = false;
    inputs.can_exclude_any = true;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
    inputs.can_exclude_any = inputs.avoids_faulty_nodes = false;
    assert_response(inputs, JOB_RESPONSE_START);
    inputs.has_wrong_data = true;
    assert_response(inputs, JOB_RESPONSE_CANCEL);
}

static int count_consecutive_requeues(enum fault_domain fault_domain, int restart_count)
{
    struct response_inputs inputs = create_batch_inputs(fault_domain);
    int count = 0;
    for (; count <= MAX_REQUEUE_COUNT; count++) {
        inputs.requeues = estimate_requeue_counts(restart_count + count);
        if (decide_job_response(&inputs).response != JOB_RESPONSE_REQUEUE)
            break;
    }
    return count;
}

TEST(the_restart_count_alone_bounds_consecutive_requeues)
{
    assert_int_equal(count_consecutive_requeues(FAULT_DOMAIN_NODE, 0), MAX_REQUEUE_COUNT);
    assert_int_equal(count_consecutive_requeues(FAULT_DOMAIN_UNRESOLVED, 0),
                     MAX_INEFFECTIVE_REQUEUE_COUNT);
    assert_true(count_consecutive_requeues(FAULT_DOMAIN_NODE, 100) > 0);
    for (int restart_count = 0; restart_count < 100; restart_count++) {
        assert_true(count_consecutive_requeues(FAULT_DOMAIN_NODE, restart_count) <=
                    MAX_REQUEUE_COUNT);
        assert_true(count_consecutive_requeues(FAULT_DOMAIN_UNRESOLVED, restart_count) <=
                    MAX_INEFFECTIVE_REQUEUE_COUNT);
    }
}

TEST(an_unresolved_failure_stops_a_job_at_most_twice)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_UNRESOLVED);
    inputs.requeues.total = inputs.requeues.ineffective = 1;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
    assert_true(decide_job_response(&inputs).is_ineffective);
    inputs.requeues.total = inputs.requeues.ineffective = 2;
    assert_response(inputs, JOB_RESPONSE_START);
}

TEST(a_drain_allows_more_requeues_up_to_the_limit)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NODE);
    inputs.requeues.total = inputs.requeues.ineffective = MAX_INEFFECTIVE_REQUEUE_COUNT;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
    inputs.avoids_faulty_nodes = false;
    assert_response(inputs, JOB_RESPONSE_START);
    inputs.avoids_faulty_nodes = true;
    inputs.requeues.total = MAX_REQUEUE_COUNT;
    assert_response(inputs, JOB_RESPONSE_START);
}

TEST(action_report_stops_only_a_job_that_requested_the_check)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NODE);
    inputs.action_mode = ACTION_MODE_REPORT;
    assert_response(inputs, JOB_RESPONSE_START);
    inputs.is_check_requested = true;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
}

TEST(on_fail_overrides_auto)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_SITE);
    inputs.on_fail = ON_FAIL_CANCEL;
    assert_response(inputs, JOB_RESPONSE_CANCEL);
    inputs.on_fail = ON_FAIL_REQUEUE;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
    inputs.fault_domain = FAULT_DOMAIN_NODE;
    inputs.on_fail = ON_FAIL_WARN;
    assert_response(inputs, JOB_RESPONSE_START);
}

TEST(a_missed_user_threshold_cancels_unless_a_faulty_node_explains_it)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NONE);
    inputs.missed_user_threshold = true;
    assert_response(inputs, JOB_RESPONSE_CANCEL);
    inputs.fault_domain = FAULT_DOMAIN_NODE;
    inputs.has_removed_node = true;
    assert_response(inputs, JOB_RESPONSE_REQUEUE);
}

TEST(a_heterogeneous_job_is_only_warned)
{
    struct response_inputs inputs = create_batch_inputs(FAULT_DOMAIN_NODE);
    inputs.is_heterogeneous = true;
    assert_response(inputs, JOB_RESPONSE_START);
    assert_string_equal(decide_job_response(&inputs).note,
                        "warning: your job starts despite the failed check");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_failure_can_stop_a_job),
        cmocka_unit_test(auto_stops_a_job_only_where_a_retry_may_succeed),
        cmocka_unit_test(a_job_that_cannot_be_requeued_is_cancelled),
        cmocka_unit_test(a_job_that_requires_a_removed_node_waits_for_it),
        cmocka_unit_test(a_fault_that_stays_in_service_cancels_only_for_wrong_data_or_on_request),
        cmocka_unit_test(a_job_is_requeued_only_if_it_can_avoid_a_node_that_stays_in_service),
        cmocka_unit_test(the_restart_count_alone_bounds_consecutive_requeues),
        cmocka_unit_test(an_unresolved_failure_stops_a_job_at_most_twice),
        cmocka_unit_test(a_drain_allows_more_requeues_up_to_the_limit),
        cmocka_unit_test(action_report_stops_only_a_job_that_requested_the_check),
        cmocka_unit_test(on_fail_overrides_auto),
        cmocka_unit_test(a_missed_user_threshold_cancels_unless_a_faulty_node_explains_it),
        cmocka_unit_test(a_heterogeneous_job_is_only_warned),
    };
    return RUN_TESTS(tests);
}
