/* The actions that start, continue and end a suspect's retest. */
#include "t/unit/lib/action_fixture.h"

TEST(suspect_is_quarantined_and_gets_a_retest_job)
{
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("load-nodes; load-retests; load-topology; load-records; load-other-jobs; "
                          "load-nodes; quarantine n2; load-nodes; submit n2 n1 n3; save-record n2; "
                          "load-job; publish requeued");
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
    assert_int_equal(mock.nodes[2].quarantine_end_time, MOCK_TIME + RETEST_QUARANTINE_SECONDS);
    assert_int_equal(mock.retest_deadline, mock.nodes[2].quarantine_end_time);
}

TEST(peers_exclude_flagged_reserved_and_different_nodes)
{
    mock.settings.max_drain.count = 3;
    add_faulty_node(1);
    add_suspect(2);
    add_suspect(3);
    mock.nodes[4].is_reserved_by_site = true;
    mock.nodes[5].gres_type = 1;
    mock.nodes[6].is_responsive = false;
    run_mock_actions();
    assert_trace_contains("submit n2 n7 n8");
    assert_trace_contains("submit n3 n7 n8");
}

TEST(peers_on_the_same_switch_are_preferred)
{
    mock.nodes[2].topology = mock.nodes[8].topology = create_node_topology(1);
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("submit n2 n8 n1");
}

TEST(suspects_that_need_each_other_as_peers_stay_in_service)
{
    for (int number = 4; number <= MOCK_NODE_COUNT; number++)
        mock.nodes[number].is_in_partition = false;
    add_suspect(2);
    add_suspect(3);
    run_mock_actions();
    assert_trace_contains("load-other-jobs; submit n2 n1 n3");
    assert_applied_action("n3", APPLIED_ACTION_RETEST,
                          "the partition is too small to quarantine it");
}

static void quarantine_n8_concurrently(const struct action *action)
{
    if (action->type == ACTION_QUARANTINE_NODE)
        mock.nodes[8].quarantine_end_time = MOCK_TIME + 1;
}

TEST(quarantine_is_rolled_back_after_a_race_but_the_job_is_submitted)
{
    mock.settings.max_drain.count = 1;
    mock.before_action = quarantine_n8_concurrently;
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("quarantine n2; load-nodes; release n2; back-off; load-nodes; submit n2");
    assert_applied_action("n2", APPLIED_ACTION_RETEST, "MaxDrain is reached");
}

TEST(refused_job_releases_the_suspect)
{
    mock.failure_masks[ACTION_SUBMIT_RETEST_JOB] = 1;
    add_suspect(2);
    run_mock_actions();
    assert_int_equal(mock.nodes[2].quarantine_end_time, 0);
    assert_true(mock.report.is_job_refused);
    assert_applied_action("n2", APPLIED_ACTION_NONE, "Slurm refuses its retest job: " MOCK_ERROR);
}

TEST(suspect_is_not_released_if_the_queue_cannot_be_read)
{
    mock.failure_masks[ACTION_LOAD_RETEST_JOBS] = 1;
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("load-retests; load-job");
    assert_applied_action("n2", APPLIED_ACTION_NONE, MOCK_ERROR);
}

static void run_with_queued_job(void)
{
    strings_add(&mock.snapshot.nodes_under_retest, xstrdup("n2"));
    mock.nodes[2].quarantine_end_time = MOCK_TIME + 1;
    add_suspect(2);
    run_mock_actions();
}

TEST(queued_job_is_not_duplicated)
{
    run_with_queued_job();
    assert_trace_contains("load-retests; verify-retest n2; load-job");
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

TEST(stalled_job_is_cancelled_and_its_suspect_released)
{
    mock.failure_masks[ACTION_VERIFY_RETEST_JOB] = 1;
    run_with_queued_job();
    assert_trace_contains("verify-retest n2; cancel-retest n2; release n2");
    assert_true(mock.report.is_job_refused);
}

TEST(quarantine_stays_if_a_stalled_job_cannot_be_cancelled)
{
    mock.failure_masks[ACTION_VERIFY_RETEST_JOB] = 1;
    mock.failure_masks[ACTION_CANCEL_RETEST_JOBS] = 1;
    run_with_queued_job();
    assert_trace_contains("cancel-retest n2; load-job");
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

static void run_with_preemption(const char *busy_nodes)
{
    mock.snapshot.can_partition_preempt = true;
    add_other_job(OTHER_JOB_RUNNING, MOCK_TIME + PROMPT_WAIT_SECONDS + 1, busy_nodes);
    add_suspect(2);
    run_mock_actions();
}

TEST(job_that_could_preempt_avoids_busy_peers_and_has_a_short_deadline)
{
    run_with_preemption("n1,n3");
    assert_trace_contains("submit n2 n4 n5");
    assert_int_equal(mock.retest_deadline, MOCK_TIME + PROMPT_WAIT_SECONDS);
}

TEST(job_that_could_preempt_is_not_submitted_for_a_busy_suspect)
{
    run_with_preemption("n2");
    assert_trace_contains("load-other-jobs; release n2");
    assert_applied_action("n2", APPLIED_ACTION_NONE, "it is busy with another job");
}

TEST(passed_retest_job_releases_the_suspect_and_ends_its_guard)
{
    set_retest_job(0);
    mock.snapshot.job.has_preemption_guard = true;
    run_mock_actions();
    assert_trace("load-nodes; load-retests; load-topology; load-records; load-other-jobs; "
                 "release n2; save-record n2; end-guard; load-job; publish started");
    assert_int_equal(get_recent_quarantine_seconds(&mock.drain_records[2], MOCK_TIME),
                     MOCK_TIMEOUT_SECONDS);
    assert_strings(&mock.report.notes, "n2 is back in service: it passed");
}

TEST(failed_retest_job_keeps_the_quarantine_and_starts_no_other_retest)
{
    set_retest_job(0);
    add_suspect(2)->reference_peers = strings_split("n1,n3", ",");
    add_suspect(3);
    run_mock_actions();
    assert_trace("load-nodes; load-retests; load-topology; load-records; load-other-jobs; "
                 "submit n2 n4 n5; save-record n2; load-job; publish started");
    assert_int_equal(mock.drain_records[2].failure.status, FAILURE_UNRESOLVED);
}

TEST(last_failed_retest_job_drains_the_suspect)
{
    set_retest_job(2);
    mock.retest.reference_peers = strings_split("n4,n5,n6,n7", ",");
    add_suspect(2)->reference_peers = strings_split("n1,n3", ",");
    run_mock_actions();
    assert_string_equal(mock.nodes[2].reason,
                        "nccl-check: rail 0 hangs, node or its uplink, job 7");
    assert_int_equal(mock.nodes[2].quarantine_end_time, 0);
    assert_strings(&mock.report.faulty_nodes[0].reference_peers, "n4|n5|n6|n7|n1|n3");
    assert_int_equal(mock.report.fault_domain, FAULT_DOMAIN_NODE);
}

TEST(retest_job_that_cannot_read_the_nodes_tries_to_release_the_suspect)
{
    set_retest_job(0);
    mock.snapshot.job.has_preemption_guard = true;
    mock.failure_masks[ACTION_LOAD_NODES] = mock.failure_masks[ACTION_RELEASE_NODE] = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_trace("load-nodes; release n2; end-guard; load-job; publish started");
    assert_strings(&mock.report.notes, "n2 may still be quarantined: " MOCK_ERROR);
}

TEST(second_uniform_failure_records_the_missed_thresholds)
{
    static const struct missed_threshold miss = {TEST_RAIL, 1024, 50, 40};
    set_retest_job(1);
    mock.retest.uniform_failure_count = 1;
    mock.report.verdict = VERDICT_FAIL;
    mock.report.fault_domain = FAULT_DOMAIN_SITE;
    mock.report.nodes[1].is_healthy = false;
    *PUSH(mock.report.shared_misses, mock.report.shared_miss_count) = miss;
    run_mock_actions();
    assert_trace_contains("release n2; save-record n2");
    assert_true(has_recent_threshold_miss(&mock.drain_records[2], MOCK_TIME, MOCK_DIGEST, &miss));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ACTION_TEST(suspect_is_quarantined_and_gets_a_retest_job),
        ACTION_TEST(peers_exclude_flagged_reserved_and_different_nodes),
        ACTION_TEST(peers_on_the_same_switch_are_preferred),
        ACTION_TEST(suspects_that_need_each_other_as_peers_stay_in_service),
        ACTION_TEST(quarantine_is_rolled_back_after_a_race_but_the_job_is_submitted),
        ACTION_TEST(refused_job_releases_the_suspect),
        ACTION_TEST(suspect_is_not_released_if_the_queue_cannot_be_read),
        ACTION_TEST(queued_job_is_not_duplicated),
        ACTION_TEST(stalled_job_is_cancelled_and_its_suspect_released),
        ACTION_TEST(quarantine_stays_if_a_stalled_job_cannot_be_cancelled),
        ACTION_TEST(job_that_could_preempt_avoids_busy_peers_and_has_a_short_deadline),
        ACTION_TEST(job_that_could_preempt_is_not_submitted_for_a_busy_suspect),
        ACTION_TEST(passed_retest_job_releases_the_suspect_and_ends_its_guard),
        ACTION_TEST(failed_retest_job_keeps_the_quarantine_and_starts_no_other_retest),
        ACTION_TEST(last_failed_retest_job_drains_the_suspect),
        ACTION_TEST(retest_job_that_cannot_read_the_nodes_tries_to_release_the_suspect),
        ACTION_TEST(second_uniform_failure_records_the_missed_thresholds),
    };
    return RUN_TESTS(tests);
}
