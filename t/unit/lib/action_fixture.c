/* An executor that records each action, and applies it to a mock of Slurm's state. */
#include "t/unit/lib/action_fixture.h"

#include "policy/action/slurm_comment.h"

enum { DEFAULT_JOB_NODE_COUNT = 4 };

struct action_fixture mock;

static const char *const node_names[1 + MOCK_NODE_COUNT] = {"",   "n1", "n2", "n3", "n4",
                                                            "n5", "n6", "n7", "n8"};

static const char *const trace_names[ACTION_TYPE_COUNT] = {
    [ACTION_LOAD_JOB] = "load-job",
    [ACTION_LOAD_NODES] = "load-nodes",
    [ACTION_LOAD_TOPOLOGY] = "load-topology",
    [ACTION_LOAD_OTHER_JOBS] = "load-other-jobs",
    [ACTION_LOAD_RETEST_JOBS] = "load-retests",
    [ACTION_LOAD_DRAIN_RECORDS] = "load-records",
    [ACTION_LOAD_BEST_VALUE] = "load-best",
    [ACTION_DRAIN_NODE] = "drain",
    [ACTION_UNDRAIN_NODE] = "undrain",
    [ACTION_QUARANTINE_NODE] = "quarantine",
    [ACTION_RELEASE_NODE] = "release",
    [ACTION_SAVE_DRAIN_RECORD] = "save-record",
    [ACTION_QUEUE_DRAIN_HOOK] = "hook",
    [ACTION_BACK_OFF] = "back-off",
    [ACTION_SUBMIT_RETEST_JOB] = "submit",
    [ACTION_VERIFY_RETEST_JOB] = "verify-retest",
    [ACTION_CANCEL_RETEST_JOBS] = "cancel-retest",
    [ACTION_PUBLISH_RESPONSE] = "publish",
    [ACTION_PUBLISH_ENDED_ATTEMPT] = "publish-ended",
    [ACTION_PUBLISH_EPILOG_REPORT] = "publish-epilog",
    [ACTION_SHRINK_JOB] = "shrink",
    [ACTION_REQUEUE_JOB] = "requeue",
    [ACTION_CANCEL_JOB] = "cancel",
    [ACTION_PREPARE_NEXT_ATTEMPT] = "next-attempt",
    [ACTION_REFRESH_RETEST_DEPENDENCIES] = "refresh-dependencies",
    [ACTION_SET_TIME_LIMIT] = "time-limit",
    [ACTION_END_PREEMPTION_GUARD] = "end-guard",
};

void set_job_node_count(int node_count)
{
    report_free(&mock.report);
    strings_free(&mock.job_nodes);
    mock.report.summary = xstrdup("summary");
    mock.report.header.nodelist = xformat("n[1-%d]", node_count);
    for (int number = 1; number <= node_count; number++) {
        strings_add(&mock.job_nodes, xstrdup(node_names[number]));
        struct inventory_entry *node = PUSH(mock.report.nodes, mock.report.node_count);
        node->name = xstrdup(node_names[number]);
        node->is_healthy = true;
        node->passed_stages = ~0U;
        PUSH(node->gpus, node->gpu_count)->uuid = xformat("GPU-%d", number);
    }
}

int action_fixture_setup(void **)
{
    mock = (struct action_fixture){
        .settings = {.action = ACTION_MODE_DRAIN, .max_drain.count = 2},
        .snapshot = {.request = {.id = MOCK_JOB_ID,
                                 .nodes = &mock.job_nodes,
                                 .settings = &mock.settings,
                                 .directives_digest = MOCK_DIGEST,
                                 .timeout_seconds = MOCK_TIMEOUT_SECONDS},
                     .now = MOCK_TIME,
                     .job = {ATTEMPT_RUNNING, .is_batch = true, .may_requeue = true,
                             .start_time = MOCK_TIME, .batch_host = xstrdup("n1")}},
        .attempt_state = ATTEMPT_RUNNING,
    };
    for (int number = 1; number <= MOCK_NODE_COUNT; number++)
        mock.nodes[number] = (struct node_snapshot){
            .name = node_names[number],
            .reason = "",
            .features = "",
            .is_in_partition = true,
            .is_in_service = true,
            .is_responsive = true,
            .has_all_gpus = true,
            .is_idle = true,
            .topology = create_node_topology(UNKNOWN_SWITCH),
            .discovered_topology = create_node_topology(UNKNOWN_SWITCH),
        };
    set_job_node_count(DEFAULT_JOB_NODE_COUNT);
    return 0;
}

int action_fixture_teardown(void **)
{
    report_free(&mock.report);
    cluster_snapshot_free(&mock.snapshot);
    strings_free(&mock.job_nodes);
    retest_state_free(&mock.retest);
    retest_state_free(&mock.submitted_state);
    for (int number = 1; number <= MOCK_NODE_COUNT; number++)
        drain_record_free(&mock.drain_records[number]);
    strings_free(&mock.alternative_peers);
    strings_free(&mock.trace);
    strings_free(&mock.drain_reasons);
    strings_free(&mock.notes);
    free(mock.comment);
    return 0;
}

static struct flagged_entry *flag_node(struct flagged_entry *entry, int number)
{
    *entry = (struct flagged_entry){.node_name = xstrdup(node_names[number]),
                                    .stage = STAGE_RAIL,
                                    .rule_id = xstrdup(get_rule_id(RULE_UPLINK_NOT_EXCLUDED)),
                                    .cause.id = xstrdup("rail-broken"),
                                    .reason = xstrdup("rail 0 hangs")};
    mock.report.nodes[number - 1].is_healthy = false;
    mock.report.nodes[number - 1].passed_stages = 0;
    mock.report.verdict = VERDICT_FAIL;
    mock.report.fault_domain =
        mock.report.faulty_node_count > 0 ? FAULT_DOMAIN_NODE : FAULT_DOMAIN_UNRESOLVED;
    return entry;
}

struct flagged_entry *add_faulty_node(int number)
{
    return flag_node(PUSH(mock.report.faulty_nodes, mock.report.faulty_node_count), number);
}

struct flagged_entry *add_suspect(int number)
{
    return flag_node(PUSH(mock.report.suspects, mock.report.suspect_count), number);
}

struct flagged_entry *add_slow_suspect(int number, const char *reference_peers)
{
    struct flagged_entry *entry = add_suspect(number);
    entry->is_only_slow = true;
    entry->reference_peers = strings_split(reference_peers, ",");
    entry->failed_peers = strings_split(reference_peers, ",");
    return entry;
}

void add_prior_failure(int number, enum stage stage, int job_count, const char *reference_peers)
{
    struct prior_results *prior = mock.report.nodes[number - 1].prior = xcalloc(1, sizeof *prior);
    *PUSH(prior->failures, prior->failure_count) = (struct prior_failure){
        .stage = stage,
        .check_count = job_count,
        .user_job_count = job_count,
        .first_time = MOCK_TIME - MOCK_FAILURE_AGE_SECONDS,
        .reference_peers = strings_split(reference_peers, ","),
    };
}

void add_other_job(enum other_job_state state, time_t end_time, const char *nodes)
{
    *PUSH(mock.snapshot.other_jobs, mock.snapshot.other_job_count) =
        (struct other_job){state, end_time, strings_split(nodes, ",")};
}

void set_retest_job(int earlier_job_count)
{
    set_job_node_count(1 + RETEST_PEER_COUNT);
    mock.retest = (struct retest_state){.suspect = xstrdup("n2"),
                                        .signature = slow_rail,
                                        .start_time = MOCK_TIME - MOCK_TIMEOUT_SECONDS,
                                        .job_count = earlier_job_count,
                                        .tested_nodes = strings_split("n2", ",")};
    mock.snapshot.request.retest = &mock.retest;
    mock.retest.quarantine_end_time = mock.nodes[2].quarantine_end_time =
        MOCK_TIME - MOCK_TIMEOUT_SECONDS + RETEST_QUARANTINE_SECONDS;
    drain_record_add_quarantine(&mock.drain_records[2], MOCK_TIME - MOCK_TIMEOUT_SECONDS,
                                RETEST_QUARANTINE_SECONDS);
}

void set_node_drained(int number, const char *reason)
{
    mock.nodes[number].reason = reason;
    mock.nodes[number].is_in_service = !*reason;
    mock.nodes[number].is_drained_by_nccl_check = starts_with(reason, DRAIN_REASON_PREFIX);
}

static int get_node_number(const char *name)
{
    return name ? (int)strtol(name + 1, nullptr, 10) : 0;
}

static void add_to_trace(const struct action *action)
{
    if (!trace_names[action->type])
        return;
    char *text = xstrdup(trace_names[action->type]);
    if (action->response != JOB_RESPONSE_NONE)
        xappend(&text, " %s", job_response_names[action->response]);
    if (action->time_limit_minutes > 0)
        xappend(&text, " %d", action->time_limit_minutes);
    if (action->is_background)
        xappend(&text, "-background");
    if (action->node_name && action->nodes.count == 0)
        xappend(&text, " %s", action->node_name);
    for (int i = 0; action->nodes.count < MOCK_NODE_COUNT && i < action->nodes.count; i++)
        xappend(&text, " %s", action->nodes.items[i]);
    strings_add(&mock.trace, text);
}

static void apply_load(const struct action *action)
{
    struct cluster_snapshot *snapshot = &mock.snapshot;
    if (action->type == ACTION_LOAD_JOB) {
        snapshot->job.attempt_state = mock.attempt_state;
    } else if (action->type == ACTION_LOAD_NODES) {
        free(snapshot->nodes);
        snapshot->nodes = xmemdup(&mock.nodes[1], MOCK_NODE_COUNT * sizeof *mock.nodes);
        snapshot->node_count = MOCK_NODE_COUNT;
    } else if (action->type == ACTION_LOAD_DRAIN_RECORDS) {
        snapshot_clear_drain_records(snapshot);
        for (int i = 0; i < action->nodes.count; i++)
            *PUSH(snapshot->drain_records, snapshot->drain_record_count) =
                drain_record_copy(&mock.drain_records[get_node_number(action->nodes.items[i])]);
    }
}

static void apply_change(const struct action *action)
{
    int number = get_node_number(action->node_name);
    switch (action->type) {
    case ACTION_DRAIN_NODE:
        strings_add(&mock.drain_reasons, xstrdup(action->text));
        set_node_drained(number, mock.drain_reasons.items[mock.drain_reasons.count - 1]);
        break;
    case ACTION_UNDRAIN_NODE:
        set_node_drained(number, "");
        break;
    case ACTION_QUARANTINE_NODE:
    case ACTION_RELEASE_NODE:
        mock.nodes[number].quarantine_end_time = action->end_time;
        break;
    case ACTION_SAVE_DRAIN_RECORD:
        drain_record_free(&mock.drain_records[number]);
        mock.drain_records[number] = drain_record_copy(&action->drain_record);
        break;
    case ACTION_SUBMIT_RETEST_JOB:
        strings_add(&mock.snapshot.nodes_under_retest, xstrdup(action->node_name));
        mock.retest_deadline = action->end_time;
        strings_free(&mock.alternative_peers);
        mock.alternative_peers = strings_copy(&action->alternative_peers);
        retest_state_free(&mock.submitted_state);
        mock.submitted_state = retest_state_copy(&action->retest_state);
        break;
    case ACTION_PUBLISH_RESPONSE:
    case ACTION_PUBLISH_ENDED_ATTEMPT:
        strings_free(&mock.notes);
        mock.notes = strings_copy(&action->notes);
        free(STEAL(mock.comment));
        if (action->job_comment)
            mock.comment = format_slurm_comment(nullptr, &job_comment_schema, action->job_comment);
        break;
    default:
        break;
    }
}

static bool execute_action(void *, const struct action *action, struct error *error)
{
    if (mock.before_action)
        mock.before_action(action);
    add_to_trace(action);
    int call_index = mock.call_counts[action->type]++;
    if (mock.failure_masks[action->type] & (1U << call_index))
        return error_set(error, MOCK_ERROR);
    apply_report_action(&mock.report, action);
    apply_load(action);
    apply_change(action);
    return true;
}

void run_mock_actions(void)
{
    run_actions(&mock.report, &mock.snapshot, execute_action, nullptr);
}

void assert_trace(const char *expected)
{
    AUTO_FREE char *trace = strings_join(&mock.trace, "; ");
    assert_string_equal(trace, expected);
}

void assert_trace_contains(const char *expected)
{
    AUTO_FREE char *trace = strings_join(&mock.trace, "; ");
    assert_contains(trace, expected);
}

void assert_applied_action(const char *node_name, enum applied_action action,
                           const char *skip_reason)
{
    const struct flagged_entry *entry = report_find_flagged(&mock.report, node_name);
    assert_non_null(entry);
    assert_int_equal(entry->action, action);
    assert_string_equal(or_empty(entry->skip_reason), skip_reason);
}
