/* Quarantines and retest jobs where other jobs hold the nodes, and evidence across jobs. */
#include "t/unit/lib/action_fixture.h"

/* n2 is slow with n1 in a job of two nodes, and all other nodes have three-day jobs. */
static void set_slow_pair_on_busy_cluster(int earlier_job_count)
{
    set_job_node_count(2);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n3,n4,n5,n6,n7,n8");
    add_slow_suspect(2, "")->failed_peers = strings_split("n1", ",");
    if (earlier_job_count > 0)
        add_prior_failure(2, STAGE_RAIL, earlier_job_count, "");
}

TEST(suspect_stays_in_service_if_its_retest_job_cannot_start_soon)
{
    set_slow_pair_on_busy_cluster(0);
    run_mock_actions();
    assert_trace_contains("submit-background n2");
    assert_applied_action("n2", APPLIED_ACTION_RETEST,
                          "left in service, as its retest job cannot start soon");
    assert_int_equal(mock.call_counts[ACTION_QUARANTINE_NODE], 0);
    assert_int_equal(mock.retest_deadline, MOCK_TIME + BACKGROUND_WAIT_SECONDS);
}

TEST(peer_whose_job_ends_soon_is_awaited_in_quarantine)
{
    set_job_node_count(2);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n3,n4,n5,n6,n8");
    add_other_job(OTHER_JOB_RUNNING, MOCK_TIME + PROMPT_WAIT_SECONDS, "n7");
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("quarantine n2; load-nodes; submit n2 n1 n7");
}

TEST(suspect_of_a_job_that_starts_anyway_is_not_quarantined)
{
    mock.snapshot.request.on_fail = ON_FAIL_WARN;
    mock.snapshot.job.end_time = MOCK_LONG_JOB_END_TIME;
    add_suspect(2);
    run_mock_actions();
    assert_trace_contains("load-other-jobs; submit-background n2 n5 n6");
}

TEST(second_failure_replaces_the_queued_job_and_waits_for_an_early_end)
{
    set_slow_pair_on_busy_cluster(1);
    strings_add(&mock.snapshot.nodes_under_retest, xstrdup("n2"));
    run_mock_actions();
    assert_trace_contains("verify-retest n2; cancel-retest n2; load-topology");
    assert_trace_contains("quarantine n2; load-nodes; submit n2");
    assert_int_equal(mock.nodes[2].quarantine_end_time, MOCK_TIME + RETEST_QUARANTINE_SECONDS);
    assert_int_equal(mock.alternative_peers.count, 6);
}

TEST(job_for_a_repeated_failure_outlasts_the_jobs_on_its_nodes)
{
    set_slow_pair_on_busy_cluster(1);
    run_mock_actions();
    assert_trace_contains("submit n2");
    assert_int_equal(mock.nodes[2].quarantine_end_time, MOCK_TIME + RETEST_QUARANTINE_SECONDS);
    assert_int_equal(mock.retest_deadline, MOCK_LONG_JOB_END_TIME + RECURRENT_WAIT_SECONDS);
}

TEST(quarantine_ends_when_the_next_job_cannot_start_soon)
{
    set_retest_job(0);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n4,n5,n6,n7,n8");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_trace_contains("release n2; submit n2 n4");
}

TEST(earlier_quarantines_shorten_the_next)
{
    drain_record_add_quarantine(&mock.drain_records[2], MOCK_TIME - 1, 500);
    add_suspect(2);
    run_mock_actions();
    assert_int_equal(mock.nodes[2].quarantine_end_time,
                     MOCK_TIME + RETEST_QUARANTINE_SECONDS - 500);
    assert_int_equal(get_recent_quarantine_seconds(&mock.drain_records[2], MOCK_TIME),
                     RETEST_QUARANTINE_SECONDS);
}

TEST(retest_does_not_renew_its_quarantine_even_without_a_record)
{
    set_retest_job(0);
    drain_record_free(&mock.drain_records[2]);
    mock.nodes[2].quarantine_end_time = 0;
    mock.retest.quarantine_end_time = MOCK_TIME;
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_RETEST,
                          "left in service, as it has been quarantined for too long");
}

static void set_switch(int switch_id, int first_number, int last_number)
{
    for (int number = first_number; number <= last_number; number++)
        mock.nodes[number].topology = create_node_topology(switch_id);
}

TEST(third_job_drains_a_suspect_that_has_failed_on_its_own_switch)
{
    set_switch(0, 2, 2);
    set_switch(0, 8, 8);
    add_prior_failure(2, STAGE_RAIL, 2, "n8");
    add_slow_suspect(2, "n1,n3");
    add_slow_suspect(4, "n1,n3");
    run_mock_actions();
    assert_string_equal(mock.nodes[2].reason, "nccl-check: rail 0 hangs, job 7");
    assert_strings(&mock.report.faulty_nodes[0].reference_peers, "n8|n1|n3");
    assert_applied_action("n4", APPLIED_ACTION_QUARANTINE, "");
}

TEST(no_number_of_jobs_drains_a_suspect_without_a_peer_on_its_switch)
{
    set_switch(0, 2, 2);
    set_switch(0, 8, 8);
    mock.nodes[8].is_reserved_by_site = true;
    add_prior_failure(2, STAGE_RAIL, 9, "n4,n5,n6,n7");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_int_equal(mock.report.faulty_node_count, 0);
}

TEST(retest_ends_if_no_node_on_the_switch_is_in_service)
{
    set_retest_job(2);
    set_switch(0, 2, 2);
    set_switch(0, 8, 8);
    set_node_drained(8, "fans");
    mock.retest.reference_peers = strings_split("n4,n5,n6,n7", ",");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_strings(&mock.report.notes, "n2 is back in service: its uplink may be the cause, and no "
                                       "node on its switch is available");
}

static void run_third_single_node_job(enum isolation_rule rule, bool is_only_slow)
{
    set_job_node_count(1);
    add_prior_failure(1, STAGE_NODE, 2, "");
    struct flagged_entry *entry = add_suspect(1);
    entry->stage = STAGE_NODE;
    entry->is_only_slow = is_only_slow;
    replace_text(&entry->rule_id, get_rule_id(rule));
    run_mock_actions();
}

TEST(third_hard_failure_of_one_node_drains_it_and_cancels_its_retest_job)
{
    strings_add(&mock.snapshot.nodes_under_retest, xstrdup("n1"));
    run_third_single_node_job(RULE_TOO_FEW_PEERS, false);
    assert_trace_contains("drain n1");
    assert_trace_contains("release n1; load-retests; cancel-retest n1");
}

TEST(hard_failure_that_another_node_has_too_needs_a_retest_job)
{
    mock.drain_records[8].failure = (struct failure_record){
        MOCK_TIME, FAILURE_UNRESOLVED, {STAGE_NODE, .is_hard_failure = true}};
    run_third_single_node_job(RULE_TOO_FEW_PEERS, false);
    assert_applied_action("n1", APPLIED_ACTION_QUARANTINE, "");
}

TEST(slowness_of_one_node_needs_a_retest_job)
{
    run_third_single_node_job(RULE_TOO_FEW_PEERS, true);
    assert_applied_action("n1", APPLIED_ACTION_QUARANTINE, "");
}

TEST(hang_that_may_be_a_short_timeout_needs_a_retest_job)
{
    run_third_single_node_job(RULE_START_HANG, false);
    assert_applied_action("n1", APPLIED_ACTION_QUARANTINE, "");
}

static void discover_switch(int number, const char *switch_name, bool is_published)
{
    if (number <= mock.report.node_count)
        mock.report.nodes[number - 1].gpus[0].switch_name = xstrdup(switch_name);
    if (is_published)
        set_rail_switch(&mock.nodes[number].discovered_topology, 0, switch_name[1]);
}

TEST(published_switches_choose_a_peer)
{
    discover_switch(2, "s1", true);
    discover_switch(7, "s1", true);
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_trace_contains("submit n2 n7 n4");
}

/* n2 has failed with six reference peers, and n8 is reserved. */
static void run_last_retest_job_with_unpublished_switches(const char *switch_name_of_n3)
{
    set_retest_job(2);
    mock.retest.reference_peers = strings_split("n4,n5,n6,n7", ",");
    for (int i = 0; i < mock.retest.reference_peers.count; i++)
        strings_add(&mock.retest.tested_nodes, xstrdup(mock.retest.reference_peers.items[i]));
    mock.nodes[8].is_reserved_by_site = true;
    discover_switch(2, "s1", false);
    discover_switch(3, switch_name_of_n3, false);
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
}

TEST(report_shows_a_peer_on_the_same_switch_without_a_shared_state_directory)
{
    run_last_retest_job_with_unpublished_switches("s1");
    assert_string_equal(mock.nodes[2].reason, "nccl-check: rail 0 hangs, job 7");
}

TEST(untested_node_may_be_on_a_discovered_switch)
{
    run_last_retest_job_with_unpublished_switches("s2");
    assert_int_equal(mock.report.faulty_node_count, 0);
}

TEST(node_with_a_similar_failure_is_a_peer_even_in_its_quarantine)
{
    set_retest_job(0);
    mock.drain_records[8].failure =
        (struct failure_record){MOCK_TIME, FAILURE_UNRESOLVED, slow_rail};
    mock.nodes[8].quarantine_end_time = MOCK_TIME + RETEST_QUARANTINE_SECONDS;
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n4,n5,n6,n7");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_trace_contains("release n2; submit n2 n8 n1");
    assert_true(mock.submitted_state.has_flagged_peer);
}

TEST(pass_with_only_one_peer_names_the_switch_and_flags_no_node)
{
    set_retest_job(1);
    discover_switch(1, "s1", true);
    discover_switch(2, "s1", true);
    add_slow_suspect(3, "n1,n2");
    run_mock_actions();
    assert_int_equal(mock.report.suspect_count, 0);
    assert_int_equal(mock.report.fault_domain, FAULT_DOMAIN_FABRIC);
    assert_string_equal(mock.report.findings[0].cause.id, "uplink-slow");
    assert_strings(&mock.report.findings[0].switch_names, "s1");
    assert_true(is_behind_slow_uplink(&mock.drain_records[2], MOCK_TIME, &slow_rail));
}

TEST(slow_peer_that_has_failed_before_is_no_sign_of_an_uplink)
{
    set_retest_job(1);
    mock.retest.reference_peers = strings_split("n4,n5", ",");
    add_slow_suspect(3, "n1,n2");
    add_prior_failure(3, STAGE_RAIL, 1, "");
    run_mock_actions();
    assert_strings(&mock.report.notes, "n2 is back in service: it passed");
    assert_int_equal(mock.report.suspect_count, 1);
}

TEST(slurm_chooses_among_the_busy_nodes_that_are_untested)
{
    set_slow_pair_on_busy_cluster(0);
    mock.nodes[8].is_reserved_by_site = true;
    run_mock_actions();
    assert_strings(&mock.alternative_peers, "n1|n3|n4|n5|n6|n7");
}

TEST(slurm_chooses_among_the_busy_nodes_on_the_switch)
{
    set_switch(0, 2, 2);
    set_switch(0, 6, 8);
    set_retest_job(0);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n6,n7,n8");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_strings(&mock.alternative_peers, "n4|n6|n7|n8");
}

TEST(failure_that_may_be_the_peers_does_not_complete_the_evidence)
{
    set_switch(0, 1, 8);
    add_prior_failure(2, STAGE_RAIL, 2, "n5,n6,n7,n8");
    add_slow_suspect(2, "")->failed_peers = strings_split("n1", ",");
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

/* n8 has a three-day job, and a failure like that of n2. */
static void run_third_job_beside_similar_failure(enum failure_status status)
{
    mock.drain_records[8].failure = (struct failure_record){MOCK_TIME, status, slow_rail};
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n8");
    add_prior_failure(2, STAGE_RAIL, 2, "n5,n6");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
}

TEST(busy_node_with_a_similar_failure_is_awaited)
{
    run_third_job_beside_similar_failure(FAILURE_UNRESOLVED);
    assert_int_equal(mock.report.faulty_node_count, 0);
}

TEST(busy_node_with_a_similar_failure_is_skipped_once_another_has_failed_as_a_peer)
{
    mock.drain_records[5].failure =
        (struct failure_record){MOCK_TIME, FAILURE_UNRESOLVED, slow_rail};
    run_third_job_beside_similar_failure(FAILURE_UNRESOLVED);
    assert_contains(mock.nodes[2].reason, "node or its uplink");
}

TEST(node_behind_a_slow_uplink_is_awaited_however_many_jobs_fail)
{
    mock.drain_records[5].failure =
        (struct failure_record){MOCK_TIME, FAILURE_UNRESOLVED, slow_rail};
    run_third_job_beside_similar_failure(FAILURE_SLOW_UPLINK);
    assert_int_equal(mock.report.faulty_node_count, 0);
}

TEST(peers_of_an_earlier_retest_are_not_tested_again)
{
    mock.drain_records[2].failure =
        (struct failure_record){MOCK_TIME - 1, FAILURE_UNRESOLVED, slow_rail,
                                .tested_peers = strings_split("n4,n5,n6", ",")};
    add_prior_failure(2, STAGE_RAIL, 1, "");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_trace_contains("submit n2 n7 n8");
}

TEST(weaker_failure_does_not_replace_the_queued_job)
{
    set_slow_pair_on_busy_cluster(2);
    mock.report.nodes[1].is_contended = true;
    strings_add(&mock.snapshot.nodes_under_retest, xstrdup("n2"));
    run_mock_actions();
    assert_trace_contains("verify-retest n2; load-job");
}

TEST(peer_on_a_discovered_switch_counts_in_a_later_job)
{
    mock.drain_records[2].failure = (struct failure_record){
        MOCK_TIME - 1, FAILURE_UNRESOLVED, slow_rail, .has_same_switch_reference_peer = true};
    discover_switch(2, "s1", true);
    discover_switch(8, "s1", true);
    add_prior_failure(2, STAGE_RAIL, 2, "n8");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_string_equal(mock.nodes[2].reason, "nccl-check: rail 0 hangs, job 7");
}

TEST(inventory_of_the_job_chooses_a_peer_if_no_switch_is_published)
{
    discover_switch(2, "s1", false);
    discover_switch(4, "s1", false);
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_trace_contains("submit n2 n4 n5");
}

/* n2 has four reference peers, but none among the four nodes after it. */
static void run_third_job_beside_busy_neighbors(int failure_age_seconds)
{
    set_job_node_count(2);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n3,n4,n5,n6");
    add_prior_failure(2, STAGE_RAIL, 2, "n7,n8,n9");
    mock.report.nodes[1].prior->failures[0].first_time = MOCK_TIME - failure_age_seconds;
    add_slow_suspect(2, "n1");
    run_mock_actions();
}

TEST(recurrent_slowness_waits_for_any_nearby_node_on_each_side)
{
    run_third_job_beside_busy_neighbors(MOCK_FAILURE_AGE_SECONDS);
    assert_int_equal(mock.report.faulty_node_count, 0);
    assert_strings(&mock.alternative_peers, "n3|n4|n5|n6");
}

TEST(recurrent_slowness_waits_for_nearby_nodes_for_twelve_hours)
{
    run_third_job_beside_busy_neighbors(12 * 3600);
    assert_contains(mock.nodes[2].reason, "node or its uplink");
}

TEST(similar_peers_that_have_since_been_drained_still_count)
{
    mock.drain_records[2].failure = (struct failure_record){MOCK_TIME - 1, FAILURE_UNRESOLVED,
                                                            slow_rail, .similar_peer_count = 1};
    run_third_job_beside_similar_failure(FAILURE_UNRESOLVED);
    assert_contains(mock.nodes[2].reason, "node or its uplink");
}

TEST(wait_for_a_job_without_a_time_limit_is_bounded)
{
    add_other_job(OTHER_JOB_RUNNING, MOCK_TIME + 365 * 24 * 3600, "n2");
    add_prior_failure(2, STAGE_RAIL, 2, "");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_int_equal(mock.retest_deadline, MOCK_TIME + MAX_RETEST_WAIT_SECONDS);
}

TEST(failure_after_contended_ones_keeps_the_top_priority)
{
    set_slow_pair_on_busy_cluster(3);
    mock.report.nodes[1].prior->failures[0].user_job_count = 0;
    run_mock_actions();
    assert_trace_contains("submit n2");
    assert_int_equal(mock.submitted_state.failed_check_count, 1);
}

TEST(job_waits_for_any_node_with_a_similar_failure_or_a_nearby_name)
{
    set_job_node_count(2);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n3,n4,n5,n6,n7,n8");
    for (int number = 7; number <= 8; number++)
        mock.drain_records[number].failure =
            (struct failure_record){MOCK_TIME, FAILURE_UNRESOLVED, slow_rail};
    add_prior_failure(2, STAGE_RAIL, 1, "");
    add_slow_suspect(2, "n1");
    run_mock_actions();
    assert_strings(&mock.alternative_peers, "n1|n3|n7|n8");
    assert_true(mock.submitted_state.has_flagged_peer);
}

TEST(peers_are_not_named_where_no_node_is_idle)
{
    set_retest_job(0);
    add_other_job(OTHER_JOB_RUNNING, MOCK_TIME + PROMPT_WAIT_SECONDS, "n1,n3,n4,n5,n6,n7,n8");
    set_switch(0, 1, 8);
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_strings(&mock.alternative_peers, "n4|n5|n6|n7|n8");
}

TEST(suspect_is_not_quarantined_while_no_node_on_its_switch_is_in_service)
{
    set_switch(0, 2, 2);
    set_switch(0, 8, 8);
    set_node_drained(8, "fans");
    add_slow_suspect(2, "n1,n3");
    run_mock_actions();
    assert_int_equal(mock.call_counts[ACTION_QUARANTINE_NODE], 0);
    assert_int_equal(mock.call_counts[ACTION_SUBMIT_RETEST_JOB], 0);
}

TEST(suspect_is_not_quarantined_for_one_peer_with_a_long_job)
{
    set_switch(0, 2, 2);
    set_switch(0, 8, 8);
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n4,n5,n6,n7,n8");
    add_prior_failure(2, STAGE_RAIL, 1, "n4");
    add_slow_suspect(2, "")->failed_peers = strings_split("n1,n3", ",");
    run_mock_actions();
    assert_trace_contains("submit n2 n8");
    assert_int_equal(mock.call_counts[ACTION_QUARANTINE_NODE], 0);
}

TEST(suspect_with_a_long_job_of_its_own_is_not_quarantined)
{
    add_other_job(OTHER_JOB_RUNNING, MOCK_LONG_JOB_END_TIME, "n2");
    add_prior_failure(2, STAGE_RAIL, 1, "");
    add_suspect(2);
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_RETEST,
                          "left in service, as its retest job cannot start soon");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ACTION_TEST(suspect_stays_in_service_if_its_retest_job_cannot_start_soon),
        ACTION_TEST(peer_whose_job_ends_soon_is_awaited_in_quarantine),
        ACTION_TEST(suspect_of_a_job_that_starts_anyway_is_not_quarantined),
        ACTION_TEST(second_failure_replaces_the_queued_job_and_waits_for_an_early_end),
        ACTION_TEST(job_for_a_repeated_failure_outlasts_the_jobs_on_its_nodes),
        ACTION_TEST(quarantine_ends_when_the_next_job_cannot_start_soon),
        ACTION_TEST(earlier_quarantines_shorten_the_next),
        ACTION_TEST(retest_does_not_renew_its_quarantine_even_without_a_record),
        ACTION_TEST(third_job_drains_a_suspect_that_has_failed_on_its_own_switch),
        ACTION_TEST(no_number_of_jobs_drains_a_suspect_without_a_peer_on_its_switch),
        ACTION_TEST(retest_ends_if_no_node_on_the_switch_is_in_service),
        ACTION_TEST(third_hard_failure_of_one_node_drains_it_and_cancels_its_retest_job),
        ACTION_TEST(hard_failure_that_another_node_has_too_needs_a_retest_job),
        ACTION_TEST(slowness_of_one_node_needs_a_retest_job),
        ACTION_TEST(hang_that_may_be_a_short_timeout_needs_a_retest_job),
        ACTION_TEST(published_switches_choose_a_peer),
        ACTION_TEST(report_shows_a_peer_on_the_same_switch_without_a_shared_state_directory),
        ACTION_TEST(untested_node_may_be_on_a_discovered_switch),
        ACTION_TEST(node_with_a_similar_failure_is_a_peer_even_in_its_quarantine),
        ACTION_TEST(pass_with_only_one_peer_names_the_switch_and_flags_no_node),
        ACTION_TEST(slow_peer_that_has_failed_before_is_no_sign_of_an_uplink),
        ACTION_TEST(slurm_chooses_among_the_busy_nodes_that_are_untested),
        ACTION_TEST(slurm_chooses_among_the_busy_nodes_on_the_switch),
        ACTION_TEST(failure_that_may_be_the_peers_does_not_complete_the_evidence),
        ACTION_TEST(busy_node_with_a_similar_failure_is_awaited),
        ACTION_TEST(busy_node_with_a_similar_failure_is_skipped_once_another_has_failed_as_a_peer),
        ACTION_TEST(node_behind_a_slow_uplink_is_awaited_however_many_jobs_fail),
        ACTION_TEST(peers_of_an_earlier_retest_are_not_tested_again),
        ACTION_TEST(weaker_failure_does_not_replace_the_queued_job),
        ACTION_TEST(peer_on_a_discovered_switch_counts_in_a_later_job),
        ACTION_TEST(inventory_of_the_job_chooses_a_peer_if_no_switch_is_published),
        ACTION_TEST(recurrent_slowness_waits_for_any_nearby_node_on_each_side),
        ACTION_TEST(recurrent_slowness_waits_for_nearby_nodes_for_twelve_hours),
        ACTION_TEST(similar_peers_that_have_since_been_drained_still_count),
        ACTION_TEST(wait_for_a_job_without_a_time_limit_is_bounded),
        ACTION_TEST(failure_after_contended_ones_keeps_the_top_priority),
        ACTION_TEST(job_waits_for_any_node_with_a_similar_failure_or_a_nearby_name),
        ACTION_TEST(peers_are_not_named_where_no_node_is_idle),
        ACTION_TEST(suspect_is_not_quarantined_while_no_node_on_its_switch_is_in_service),
        ACTION_TEST(suspect_is_not_quarantined_for_one_peer_with_a_long_job),
        ACTION_TEST(suspect_with_a_long_job_of_its_own_is_not_quarantined),
    };
    return RUN_TESTS(tests);
}
