/* Drains: their order of RPCs, their guards, and races for MaxDrain. */
#include "t/unit/lib/action_fixture.h"

#define OTHER_GATE_REASON DRAIN_REASON_PREFIX " another job"
#define MAX_DRAIN_REACHED "MaxDrain is reached"

TEST(faulty_node_is_drained_and_job_is_requeued)
{
    add_faulty_node(2);
    run_mock_actions();
    assert_trace("load-nodes; load-records n2; load-nodes; drain n2; load-nodes; hook n2; "
                 "save-record n2; release n2; load-job; publish requeued; requeue; load-job; "
                 "next-attempt; refresh-dependencies");
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
    assert_string_equal(mock.nodes[2].reason, "nccl-check: rail 0 hangs, job 7");
    assert_int_equal(mock.drain_records[2].drain_count, 1);
    assert_string_equal(mock.drain_records[2].drains[0].gpu_uuid_suffix, "GPU-2");
}

TEST(decision_depends_only_on_its_arguments)
{
    add_faulty_node(2);
    for (int i = 0; i < 2; i++) {
        CLEANUP(decision_progress_free) struct decision_progress progress = {};
        CLEANUP(action_list_free)
        struct action_list actions =
            decide_actions(&mock.report, &mock.snapshot, nullptr, &progress);
        assert_int_equal(actions.count, 1);
        assert_int_equal(actions.items[0].type, ACTION_LOAD_NODES);
    }
}

TEST(max_drain_limits_the_drains_of_one_check)
{
    for (int number = 2; number <= 4; number++)
        add_faulty_node(number);
    run_mock_actions();
    assert_int_equal(mock.call_counts[ACTION_DRAIN_NODE], 2);
    assert_applied_action("n3", APPLIED_ACTION_DRAIN, "");
    assert_applied_action("n4", APPLIED_ACTION_NONE, MAX_DRAIN_REACHED);
    assert_trace_contains("next-attempt n4;");
}

TEST(max_drain_ignores_foreign_drains_quarantines_and_other_partitions)
{
    mock.settings.max_drain.count = 1;
    set_node_drained(6, "bad disk");
    mock.nodes[7].quarantine_end_time = MOCK_TIME + 1;
    set_node_drained(8, OTHER_GATE_REASON);
    mock.nodes[8].is_in_partition = false;
    add_faulty_node(2);
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
}

static void drain_n8_concurrently(const struct action *action)
{
    if (action->type == ACTION_DRAIN_NODE)
        set_node_drained(8, OTHER_GATE_REASON);
}

/* The other gate sees the race too, and rolls its drain back. */
static void race_on_every_attempt(const struct action *action)
{
    drain_n8_concurrently(action);
    if (action->type == ACTION_BACK_OFF)
        set_node_drained(8, "");
}

static void race_on_first_attempt(const struct action *action)
{
    if (mock.call_counts[ACTION_BACK_OFF] == 0)
        race_on_every_attempt(action);
}

static void run_race(void (*other_gate)(const struct action *action))
{
    mock.settings.max_drain.count = 1;
    mock.before_action = other_gate;
    add_faulty_node(2);
    run_mock_actions();
}

TEST(drain_is_rolled_back_if_another_gate_wins_the_race)
{
    run_race(drain_n8_concurrently);
    assert_trace_contains("drain n2; load-nodes; undrain n2; back-off; load-nodes; release n2");
    assert_true(mock.nodes[2].is_in_service);
    assert_applied_action("n2", APPLIED_ACTION_NONE, MAX_DRAIN_REACHED);
    assert_int_equal(mock.call_counts[ACTION_QUEUE_DRAIN_HOOK], 0);
    assert_int_equal(mock.drain_records[2].drain_count, 0);
}

TEST(drain_is_retried_if_both_gates_roll_back)
{
    run_race(race_on_first_attempt);
    assert_trace_contains("undrain n2; back-off; load-nodes; drain n2; load-nodes; hook n2");
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
    assert_int_equal(mock.drain_records[2].drain_count, 1);
}

TEST(retries_after_races_are_bounded)
{
    run_race(race_on_every_attempt);
    assert_int_equal(mock.call_counts[ACTION_DRAIN_NODE], MAX_REMOVAL_ATTEMPT_COUNT);
    assert_int_equal(mock.call_counts[ACTION_UNDRAIN_NODE], MAX_REMOVAL_ATTEMPT_COUNT);
    assert_applied_action("n2", APPLIED_ACTION_NONE, MAX_DRAIN_REACHED);
}

TEST(failed_rollback_counts_as_a_drain)
{
    mock.failure_masks[ACTION_UNDRAIN_NODE] = 1;
    run_race(drain_n8_concurrently);
    assert_trace_contains("undrain n2; hook n2");
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
}

TEST(drain_stands_if_the_recount_fails)
{
    mock.failure_masks[ACTION_LOAD_NODES] = 1U << 2;
    run_race(drain_n8_concurrently);
    assert_int_equal(mock.call_counts[ACTION_UNDRAIN_NODE], 0);
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
}

static void race_while_admin_replaces_reason(const struct action *action)
{
    drain_n8_concurrently(action);
    if (action->type == ACTION_LOAD_NODES && mock.call_counts[ACTION_DRAIN_NODE] > 0)
        set_node_drained(2, "bad disk");
}

TEST(rollback_leaves_a_drain_whose_reason_has_changed)
{
    run_race(race_while_admin_replaces_reason);
    assert_int_equal(mock.call_counts[ACTION_UNDRAIN_NODE], 0);
    assert_applied_action("n2", APPLIED_ACTION_NONE, "it is out of service already: bad disk");
}

TEST(foreign_reason_is_not_overwritten)
{
    mock.nodes[2].reason = "reboot requested";
    add_faulty_node(2);
    run_mock_actions();
    assert_int_equal(mock.call_counts[ACTION_DRAIN_NODE], 0);
}

TEST(node_that_another_gate_has_drained_is_not_recorded_twice)
{
    set_node_drained(2, OTHER_GATE_REASON);
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("load-records n2; load-nodes; release n2");
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
}

TEST(failed_drain_is_reported_and_the_node_is_excluded)
{
    mock.failure_masks[ACTION_DRAIN_NODE] = 1;
    add_faulty_node(2);
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_NONE, MOCK_ERROR);
    assert_trace_contains("next-attempt n2;");
}

TEST(failed_record_and_release_do_not_affect_the_next_node)
{
    mock.failure_masks[ACTION_SAVE_DRAIN_RECORD] = mock.failure_masks[ACTION_RELEASE_NODE] = ~0U;
    add_faulty_node(2);
    add_faulty_node(3);
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
    assert_applied_action("n3", APPLIED_ACTION_DRAIN, "");
}

TEST(no_node_is_touched_if_the_nodes_cannot_be_read)
{
    mock.failure_masks[ACTION_LOAD_NODES] = 1;
    add_faulty_node(2);
    add_suspect(3);
    run_mock_actions();
    assert_trace("load-nodes; load-job; publish started n2 n3");
    assert_applied_action("n2", APPLIED_ACTION_NONE, MOCK_ERROR);
    assert_applied_action("n3", APPLIED_ACTION_NONE, MOCK_ERROR);
}

TEST(node_whose_fault_survives_replacements_is_not_drained)
{
    static const char *const uuids[] = {"a", "b", "c"};
    for (size_t i = 0; i < COUNT_OF(uuids); i++)
        drain_record_add_drain(&mock.drain_records[2], MOCK_TIME, 0, uuids[i]);
    add_faulty_node(2);
    run_mock_actions();
    assert_trace_contains("load-records n2; release n2");
    assert_contains(mock.report.faulty_nodes[0].skip_reason, "replaced three times");
}

TEST(action_report_changes_no_node)
{
    mock.settings.action = ACTION_MODE_REPORT;
    add_faulty_node(2);
    add_suspect(3);
    run_mock_actions();
    assert_trace("load-nodes; load-job; publish started n2 n3");
    assert_applied_action("n3", APPLIED_ACTION_NONE, "left in service, as Action is report");
}

static void run_out_of_time_during_drain(const struct action *action)
{
    mock.snapshot.is_action_deadline_reached |= action->type == ACTION_DRAIN_NODE;
}

TEST(deadline_skips_later_nodes_but_not_the_job)
{
    mock.before_action = run_out_of_time_during_drain;
    add_faulty_node(2);
    add_faulty_node(3);
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_DRAIN, "");
    assert_applied_action("n3", APPLIED_ACTION_NONE,
                          "left in service, as the deadline for actions has passed");
    assert_trace_contains("publish requeued");
}

#define CONTENTION_SKIP_REASON "left in service, as its failure may not be its own"

TEST(slow_node_that_another_job_used_becomes_a_suspect)
{
    mock.settings.max_drain.count = 4;
    add_other_job(OTHER_JOB_RUNNING, MOCK_TIME + 1000, "n1,n2");
    add_other_job(OTHER_JOB_ENDED, MOCK_TIME + 2, "n3");
    add_other_job(OTHER_JOB_ENDED, MOCK_TIME + 1, "n4");
    add_faulty_node(1);
    for (int number = 2; number <= 4; number++)
        add_faulty_node(number)->is_only_slow = true;
    run_mock_actions();
    assert_applied_action("n1", APPLIED_ACTION_DRAIN, "");
    assert_applied_action("n2", APPLIED_ACTION_RETEST, CONTENTION_SKIP_REASON);
    assert_applied_action("n3", APPLIED_ACTION_RETEST, CONTENTION_SKIP_REASON);
    assert_applied_action("n4", APPLIED_ACTION_DRAIN, "");
}

TEST(slow_node_becomes_a_suspect_if_other_jobs_cannot_be_read)
{
    mock.failure_masks[ACTION_LOAD_OTHER_JOBS] = 1;
    add_faulty_node(2)->is_only_slow = true;
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_RETEST, CONTENTION_SKIP_REASON);
    assert_int_equal(mock.report.fault_domain, FAULT_DOMAIN_UNRESOLVED);
}

TEST(node_that_was_tested_across_rails_becomes_a_suspect)
{
    mock.report.nodes[2].gpus[0].slurm_index = 1;
    add_faulty_node(2)->reference_peers = strings_split("n1,n3", ",");
    run_mock_actions();
    assert_applied_action("n2", APPLIED_ACTION_QUARANTINE, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ACTION_TEST(faulty_node_is_drained_and_job_is_requeued),
        ACTION_TEST(decision_depends_only_on_its_arguments),
        ACTION_TEST(max_drain_limits_the_drains_of_one_check),
        ACTION_TEST(max_drain_ignores_foreign_drains_quarantines_and_other_partitions),
        ACTION_TEST(drain_is_rolled_back_if_another_gate_wins_the_race),
        ACTION_TEST(drain_is_retried_if_both_gates_roll_back),
        ACTION_TEST(retries_after_races_are_bounded),
        ACTION_TEST(failed_rollback_counts_as_a_drain),
        ACTION_TEST(drain_stands_if_the_recount_fails),
        ACTION_TEST(rollback_leaves_a_drain_whose_reason_has_changed),
        ACTION_TEST(foreign_reason_is_not_overwritten),
        ACTION_TEST(node_that_another_gate_has_drained_is_not_recorded_twice),
        ACTION_TEST(failed_drain_is_reported_and_the_node_is_excluded),
        ACTION_TEST(failed_record_and_release_do_not_affect_the_next_node),
        ACTION_TEST(no_node_is_touched_if_the_nodes_cannot_be_read),
        ACTION_TEST(node_whose_fault_survives_replacements_is_not_drained),
        ACTION_TEST(action_report_changes_no_node),
        ACTION_TEST(deadline_skips_later_nodes_but_not_the_job),
        ACTION_TEST(slow_node_that_another_job_used_becomes_a_suspect),
        ACTION_TEST(slow_node_becomes_a_suspect_if_other_jobs_cannot_be_read),
        ACTION_TEST(node_that_was_tested_across_rails_becomes_a_suspect),
    };
    return RUN_TESTS(tests);
}
