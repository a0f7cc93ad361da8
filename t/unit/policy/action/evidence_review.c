/* Slowness that another job, a threshold or an uplink explains. */
#include "t/unit/lib/action_fixture.h"

static const struct missed_threshold never_met = {TEST_RAIL, 1024, .threshold = 50,
                                                  .best_value = 30, .is_never_met = true};

static void assert_job_starts_without_quarantine(void)
{
    assert_trace_contains("publish started");
    assert_int_equal(mock.call_counts[ACTION_QUARANTINE_NODE], 0);
    assert_int_equal(mock.call_counts[ACTION_DRAIN_NODE], 0);
}

TEST(slowness_beside_another_job_is_recorded_and_stops_no_job)
{
    mock.snapshot.request.on_fail = ON_FAIL_CANCEL;
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n2");
    add_faulty_node(2)->is_only_slow = true;
    run_mock_actions();
    assert_job_starts_without_quarantine();
    assert_trace_contains("submit-background n2");
    assert_true(mock.report.nodes[1].is_contended);
    assert_applied_action("n2", APPLIED_ACTION_RETEST,
                          "left in service, as its failure may not be its own");
}

TEST(slowness_with_a_contended_peer_stops_no_job)
{
    mock.report.nodes[0].is_contended = true;
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_job_starts_without_quarantine();
}

TEST(two_unshared_reference_peers_outweigh_a_contended_one)
{
    mock.report.nodes[0].is_contended = true;
    add_slow_suspect(2, "n1,n3,n4");
    run_mock_actions();
    assert_trace_contains("publish requeued");
}

TEST(hard_failure_beside_another_job_is_drained)
{
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n2,n3");
    add_faulty_node(2);
    add_slow_suspect(3, "n1,n4");
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
    assert_trace_contains("requeue; load-job; next-attempt; ");
}

TEST(repeated_contention_raises_the_priority_but_never_drains)
{
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n2");
    add_prior_failure(2, STAGE_RAIL, 3, "n4,n5,n6,n7,n8");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_job_starts_without_quarantine();
    assert_trace_contains("submit n2");
    assert_int_equal(mock.retest_deadline, MOCK_LONG_JOB_END_TIME + RECURRENT_WAIT_SECONDS);
}

TEST(suspect_of_an_unknown_verdict_is_only_retested)
{
    add_suspect(2);
    mock.report.verdict = VERDICT_UNKNOWN;
    run_mock_actions();
    assert_job_starts_without_quarantine();
    assert_trace_contains("submit n2");
}

TEST(suspect_that_may_have_met_loaded_uplinks_is_only_retested)
{
    replace_text(&add_slow_suspect(2, "n1,n3")->rule_id, get_rule_id(RULE_UPLINK_LOAD));
    mock.report.fault_domain = FAULT_DOMAIN_FABRIC;
    run_mock_actions();
    assert_job_starts_without_quarantine();
    assert_trace_contains("submit n2");
}

static void run_slow_pair(struct missed_threshold miss)
{
    set_job_node_count(2);
    for (int number = 1; number <= 2; number++) {
        struct flagged_entry *entry = add_slow_suspect(number, "");
        strings_add(&entry->failed_peers, xformat("n%d", 3 - number));
        entry->threshold_miss = miss;
    }
    run_mock_actions();
}

static void assert_no_node_is_flagged(enum fault_domain expected_fault_domain)
{
    assert_job_starts_without_quarantine();
    assert_int_equal(mock.report.suspect_count, 0);
    assert_int_equal(mock.report.fault_domain, expected_fault_domain);
}

TEST(threshold_that_was_never_met_leads_only_to_background_jobs)
{
    run_slow_pair(never_met);
    assert_no_node_is_flagged(FAULT_DOMAIN_SITE);
    assert_trace_contains("submit-background n1");
    assert_trace_contains("submit-background n2");
}

TEST(only_one_job_at_a_time_has_its_threshold_retested)
{
    strings_add(&mock.snapshot.nodes_under_retest, xstrdup("n8"));
    run_slow_pair(never_met);
    assert_no_node_is_flagged(FAULT_DOMAIN_SITE);
    assert_int_equal(mock.call_counts[ACTION_SUBMIT_RETEST_JOB], 0);
}

TEST(threshold_that_another_node_has_met_applies)
{
    mock.snapshot.best_value = never_met.threshold;
    run_slow_pair(never_met);
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

TEST(threshold_that_only_a_lucky_sample_has_met_stops_no_job)
{
    mock.snapshot.best_value = 51;
    run_slow_pair((struct missed_threshold){TEST_RAIL, 1024, 50, 44});
    assert_no_node_is_flagged(FAULT_DOMAIN_SITE);
    assert_trace_contains("submit-background n1");
}

static void record_threshold_miss(const char *directives_digest)
{
    drain_record_set_threshold_miss(&mock.drain_records[8], MOCK_TIME - 1, directives_digest,
                                    &never_met, 1);
}

TEST(recent_threshold_miss_clears_the_suspects_of_a_small_job)
{
    record_threshold_miss(MOCK_DIGEST);
    run_slow_pair(never_met);
    assert_trace("load-nodes; load-topology; load-records; load-best; load-job; publish started");
    assert_no_node_is_flagged(FAULT_DOMAIN_SITE);
}

TEST(threshold_miss_of_nodes_that_have_met_it_is_verified)
{
    record_threshold_miss(MOCK_DIGEST);
    run_slow_pair((struct missed_threshold){TEST_RAIL, 1024, 50, 30});
    assert_no_node_is_flagged(FAULT_DOMAIN_SITE);
    assert_trace_contains("submit-background n1");
}

TEST(threshold_miss_under_other_directives_is_ignored)
{
    record_threshold_miss("other");
    run_slow_pair((struct missed_threshold){TEST_RAIL, 1024, 50, 30});
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

TEST(threshold_miss_does_not_explain_a_much_lower_value)
{
    record_threshold_miss(MOCK_DIGEST);
    run_slow_pair((struct missed_threshold){TEST_RAIL, 1024, 50, 20});
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

static void run_slow_pair_behind_slow_uplink(void)
{
    mock.drain_records[2].failure =
        (struct failure_record){MOCK_TIME - 1, FAILURE_SLOW_UPLINK, {STAGE_RAIL, .value = 20}};
    run_slow_pair((struct missed_threshold){TEST_RAIL, 1024, 50, 20});
}

TEST(known_slow_uplink_clears_the_nodes_on_both_sides)
{
    run_slow_pair_behind_slow_uplink();
    assert_no_node_is_flagged(FAULT_DOMAIN_FABRIC);
    assert_string_equal(mock.report.findings[0].cause.id, "uplink-slow");
}

TEST(known_slow_uplink_does_not_explain_slowness_within_a_switch)
{
    mock.nodes[1].topology = mock.nodes[2].topology = create_node_topology(0);
    run_slow_pair_behind_slow_uplink();
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

TEST(known_slow_uplink_explains_the_other_nodes_of_its_switch)
{
    mock.nodes[4].topology = mock.nodes[8].topology = create_node_topology(0);
    mock.drain_records[8].failure =
        (struct failure_record){MOCK_TIME - 1, FAILURE_SLOW_UPLINK, slow_rail};
    add_slow_suspect(2, "n1,n3");
    add_slow_suspect(4, "n1,n3");
    run_mock_actions();
    assert_null(report_find_suspect(&mock.report, "n4"));
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ACTION_TEST(slowness_beside_another_job_is_recorded_and_stops_no_job),
        ACTION_TEST(slowness_with_a_contended_peer_stops_no_job),
        ACTION_TEST(two_unshared_reference_peers_outweigh_a_contended_one),
        ACTION_TEST(hard_failure_beside_another_job_is_drained),
        ACTION_TEST(repeated_contention_raises_the_priority_but_never_drains),
        ACTION_TEST(suspect_of_an_unknown_verdict_is_only_retested),
        ACTION_TEST(suspect_that_may_have_met_loaded_uplinks_is_only_retested),
        ACTION_TEST(threshold_that_was_never_met_leads_only_to_background_jobs),
        ACTION_TEST(only_one_job_at_a_time_has_its_threshold_retested),
        ACTION_TEST(threshold_that_another_node_has_met_applies),
        ACTION_TEST(threshold_that_only_a_lucky_sample_has_met_stops_no_job),
        ACTION_TEST(recent_threshold_miss_clears_the_suspects_of_a_small_job),
        ACTION_TEST(threshold_miss_of_nodes_that_have_met_it_is_verified),
        ACTION_TEST(threshold_miss_under_other_directives_is_ignored),
        ACTION_TEST(threshold_miss_does_not_explain_a_much_lower_value),
        ACTION_TEST(known_slow_uplink_clears_the_nodes_on_both_sides),
        ACTION_TEST(known_slow_uplink_does_not_explain_slowness_within_a_switch),
        ACTION_TEST(known_slow_uplink_explains_the_other_nodes_of_its_switch),
    };
    return RUN_TESTS(tests);
}
