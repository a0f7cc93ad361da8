/* The actions on the checked job, and the exclusions of its next attempt. */
#include "policy/action/slurm_comment.h"
#include "t/unit/lib/action_fixture.h"

static void set_admin_comment(const char *text)
{
    struct error error;
    mock.snapshot.job.has_comment =
        parse_slurm_comment(text, &job_comment_schema, &mock.snapshot.job.comment, &error);
    assert_true(mock.snapshot.job.has_comment);
}

/* Runs a check whose faulty node n2 stays in service. */
static void run_with_max_drain_reached(void)
{
    mock.settings.max_drain.count = 0;
    add_faulty_node(2);
    run_mock_actions();
}

TEST(passed_check_reads_only_the_job)
{
    run_mock_actions();
    assert_trace("load-job; publish started");
    assert_contains(mock.comment, "\"response\":\"started\",\"restarts\":0}");
    assert_int_equal(mock.notes.count, 0);
}

TEST(passed_epilog_has_no_action)
{
    mock.snapshot.request.is_epilog = true;
    run_mock_actions();
    assert_trace("");
}

TEST(failed_epilog_drains_the_node_and_leaves_the_job)
{
    mock.snapshot.request.is_epilog = true;
    add_faulty_node(1);
    run_mock_actions();
    assert_trace_contains("release n1; publish-epilog");
    assert_int_equal(mock.call_counts[ACTION_LOAD_JOB], 0);
}

TEST(measure_only_probe_changes_nothing)
{
    mock.snapshot.request.is_probe = mock.snapshot.request.is_measure_only = true;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace("load-job; publish started");
    assert_int_equal(mock.notes.count, 0);
}

TEST(job_that_was_never_read_is_not_read_again)
{
    mock.snapshot.job.attempt_state = ATTEMPT_UNKNOWN;
    mock.report.verdict = VERDICT_UNKNOWN;
    run_mock_actions();
    assert_trace("publish started");
    assert_null(mock.comment);
}

TEST(long_check_extends_the_time_limit)
{
    mock.snapshot.job.time_limit_minutes = 10;
    mock.snapshot.elapsed_seconds = 61;
    run_mock_actions();
    assert_trace("load-job; publish started; time-limit 12");
}

TEST(stale_job_record_is_not_updated)
{
    mock.failure_masks[ACTION_LOAD_JOB] = 1;
    mock.snapshot.job.time_limit_minutes = 10;
    mock.snapshot.elapsed_seconds = 61;
    run_mock_actions();
    assert_trace("load-job; publish started");
    assert_null(mock.comment);
}

TEST(attempt_that_others_have_requeued_is_not_stopped_again)
{
    mock.attempt_state = ATTEMPT_REQUEUED;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("load-job; publish-ended requeued");
    assert_int_equal(mock.call_counts[ACTION_REQUEUE_JOB], 0);
}

TEST(interactive_job_is_cancelled_and_cannot_use_spares)
{
    mock.snapshot.job.is_batch = false;
    mock.snapshot.request.spare_count = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("publish cancelled; cancel");
    assert_strings(&mock.notes, "only a batch job can use --nccl-check-spares|"
                                "your job did not start; submit it again");
}

TEST(job_with_spares_shrinks)
{
    mock.snapshot.request.spare_count = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("load-job; shrink n1 n3 n4; publish shrunk");
}

TEST(job_is_requeued_if_the_shrink_fails)
{
    mock.snapshot.request.spare_count = 1;
    mock.failure_masks[ACTION_SHRINK_JOB] = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("shrink n1 n3 n4; publish requeued; requeue");
}

TEST(job_cannot_release_its_batch_host)
{
    mock.snapshot.request.spare_count = 1;
    add_faulty_node(1);
    run_mock_actions();
    assert_trace_contains("load-job; publish requeued");
}

TEST(job_starts_if_the_requeue_fails)
{
    mock.failure_masks[ACTION_REQUEUE_JOB] = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("publish requeued; requeue; load-job; publish started");
    assert_strings(&mock.notes,
                   "warning: Slurm would not stop your job (" MOCK_ERROR "), so it starts");
    assert_contains(mock.comment, "\"response\":\"started\",\"restarts\":0}");
}

static void requeue_without_reply(const struct action *action)
{
    if (action->type == ACTION_REQUEUE_JOB)
        mock.attempt_state = ATTEMPT_REQUEUED;
}

TEST(requeue_whose_reply_is_lost_counts_as_done)
{
    mock.failure_masks[ACTION_REQUEUE_JOB] = 1;
    mock.before_action = requeue_without_reply;
    add_faulty_node(2);
    run_mock_actions();
    assert_int_equal(mock.call_counts[ACTION_PUBLISH_RESPONSE], 1);
}

TEST(requeue_counts_continue_from_the_previous_attempt)
{
    mock.snapshot.request.restart_count = 9;
    set_admin_comment("nccl-check={\"verdict\":\"fail\",\"summary\":\"FAIL before\",\"response\":"
                      "\"requeued\",\"restarts\":8,\"stops\":1,\"fruitless_stops\":1}");
    add_faulty_node(2);
    run_mock_actions();
    assert_string_equal(mock.comment,
                        "nccl-check={\"verdict\":\"fail\",\"summary\":\"FAIL n[1-4]: summary; n2 "
                        "drained\",\"response\":\"requeued\",\"restarts\":9,\"stops\":2,"
                        "\"fruitless_stops\":1,\"earlier\":\"FAIL before\"}");
}

TEST(stale_requeue_counts_are_derived_from_the_restart_count)
{
    mock.snapshot.request.restart_count = MAX_REQUEUE_COUNT;
    set_admin_comment("nccl-check={\"verdict\":\"pass\",\"summary\":\"PASS\",\"restarts\":0}");
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("publish started");
}

TEST(exclusions_extend_those_of_the_job)
{
    mock.snapshot.job.excluded_nodes = strings_split("n8", ",");
    run_with_max_drain_reached();
    assert_trace_contains("requeue; load-job; next-attempt n8 n2; refresh-dependencies");
}

TEST(node_without_a_replacement_is_not_excluded)
{
    mock.nodes[2].memory_megabytes = mock.nodes[6].memory_megabytes = 1;
    mock.nodes[7].memory_megabytes = mock.nodes[8].memory_megabytes = 1;
    mock.nodes[6].is_reserved_by_site = true;
    mock.nodes[7].gres_type = 1;
    mock.snapshot.job.excluded_nodes = strings_split("n8", ",");
    run_with_max_drain_reached();
    assert_trace_contains("publish started n2");
}

TEST(required_node_is_not_excluded)
{
    mock.snapshot.job.required_nodes = strings_split("n2", ",");
    run_with_max_drain_reached();
    assert_trace_contains("publish started n2");
}

TEST(replacement_must_be_in_the_reservation_of_the_job)
{
    mock.snapshot.job.reservation_name = xstrdup("course");
    *PUSH(mock.snapshot.reservations, mock.snapshot.reservation_count) =
        (struct reservation_snapshot){xstrdup("course"), true, strings_split("n1,n2,n3,n4", ",")};
    run_with_max_drain_reached();
    assert_trace_contains("publish started n2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ACTION_TEST(passed_check_reads_only_the_job),
        ACTION_TEST(passed_epilog_has_no_action),
        ACTION_TEST(failed_epilog_drains_the_node_and_leaves_the_job),
        ACTION_TEST(measure_only_probe_changes_nothing),
        ACTION_TEST(job_that_was_never_read_is_not_read_again),
        ACTION_TEST(long_check_extends_the_time_limit),
        ACTION_TEST(stale_job_record_is_not_updated),
        ACTION_TEST(attempt_that_others_have_requeued_is_not_stopped_again),
        ACTION_TEST(interactive_job_is_cancelled_and_cannot_use_spares),
        ACTION_TEST(job_with_spares_shrinks),
        ACTION_TEST(job_is_requeued_if_the_shrink_fails),
        ACTION_TEST(job_cannot_release_its_batch_host),
        ACTION_TEST(job_starts_if_the_requeue_fails),
        ACTION_TEST(requeue_whose_reply_is_lost_counts_as_done),
        ACTION_TEST(requeue_counts_continue_from_the_previous_attempt),
        ACTION_TEST(stale_requeue_counts_are_derived_from_the_restart_count),
        ACTION_TEST(exclusions_extend_those_of_the_job),
        ACTION_TEST(node_without_a_replacement_is_not_excluded),
        ACTION_TEST(required_node_is_not_excluded),
        ACTION_TEST(replacement_must_be_in_the_reservation_of_the_job),
    };
    return RUN_TESTS(tests);
}
