/* The order of the decisions after a check. Each procedure has a file of its own. */
#include "policy/action/decide.h"

/* A check that flags no node skips the RPC that loads the nodes from slurmctld. */
static enum decision_phase load_nodes(const struct procedure_context *context,
                                      struct decision_progress *)
{
    const struct job_request *request = &context->snapshot->request;
    if (request->is_measure_only ||
        (!request->retest && report_count_flagged(context->report) == 0))
        return PHASE_RESPOND_TO_JOB;
    add_action(context->actions, ACTION_LOAD_NODES, nullptr);
    return PHASE_CHOOSE_PROCEDURE;
}

static enum decision_phase choose_procedure(const struct procedure_context *context,
                                            struct decision_progress *progress)
{
    const struct retest_state *retest = context->snapshot->request.retest;
    const struct report *report = context->report;
    if (retest)
        progress->retest = continue_retest(retest, report);
    if (!context->error)
        return retest ? PHASE_CONTINUE_RETEST : PHASE_REVIEW_EVIDENCE;
    for (int i = 0; i < report_count_flagged(report); i++)
        add_applied_action_record(context->actions, report_get_flagged(report, i)->node_name,
                                  APPLIED_ACTION_NONE, context->error->message);
    if (!retest)
        return PHASE_RESPOND_TO_JOB;
    abort_retest(&progress->retest, context->error->message);
    return PHASE_ABORT_RETEST;
}

static enum decision_phase run_aborted_retest(const struct procedure_context *context,
                                              struct decision_progress *progress)
{
    return advance_retest(context, &progress->retest) ? PHASE_RESPOND_TO_JOB : PHASE_ABORT_RETEST;
}

static enum decision_phase run_continued_retest(const struct procedure_context *context,
                                                struct decision_progress *progress)
{
    return advance_retest(context, &progress->retest) ? PHASE_DRAIN_FAULTY_NODES
                                                      : PHASE_CONTINUE_RETEST;
}

static enum decision_phase review_evidence(const struct procedure_context *context,
                                           struct decision_progress *progress)
{
    return advance_evidence_review(context, &progress->review) ? PHASE_DRAIN_FAULTY_NODES
                                                               : PHASE_REVIEW_EVIDENCE;
}

/* Returns true, and records why, if the node of `entry` must be left as it is. */
static bool skip_node(const struct procedure_context *context, const struct flagged_entry *entry)
{
    const char *skip_reason = nullptr;
    if (context->snapshot->request.settings->action == ACTION_MODE_REPORT)
        skip_reason = "left in service, as Action is report";
    else if (context->snapshot->is_action_deadline_reached)
        skip_reason = "left in service, as the deadline for actions has passed";
    if (skip_reason)
        add_applied_action_record(context->actions, entry->node_name, APPLIED_ACTION_NONE,
                                  skip_reason);
    return skip_reason != nullptr;
}

static enum decision_phase drain_faulty_nodes(const struct procedure_context *context,
                                              struct decision_progress *progress)
{
    /* A retest job starts no other retest, so that every chain of jobs ends. */
    if (progress->faulty_node_index == context->report->faulty_node_count)
        return context->snapshot->request.retest ? PHASE_RESPOND_TO_JOB : PHASE_START_RETESTS;
    const struct flagged_entry *entry = &context->report->faulty_nodes[progress->faulty_node_index];
    if (progress->is_node_started) {
        progress->is_node_started = !advance_node_drain(context, entry, &progress->drain);
    } else if (!skip_node(context, entry)) {
        node_drain_free(&progress->drain);
        progress->is_node_started = true;
    }
    progress->faulty_node_index += !progress->is_node_started;
    return PHASE_DRAIN_FAULTY_NODES;
}

static enum decision_phase start_retests(const struct procedure_context *context,
                                         struct decision_progress *progress)
{
    const struct report *report = context->report;
    if (progress->is_node_started) {
        progress->is_node_started = !advance_retest(context, &progress->retest);
        /* A suspect that has become faulty has left its index to the next. */
        if (!progress->is_node_started && progress->faulty_node_index < report->faulty_node_count)
            return PHASE_DRAIN_FAULTY_NODES;
    } else if (progress->suspect_index == report->suspect_count) {
        if (progress->review.is_threshold_in_doubt)
            add_threshold_clearance(context);
        return PHASE_RESPOND_TO_JOB;
    } else if (!skip_node(context, &report->suspects[progress->suspect_index])) {
        const struct flagged_entry *entry = &report->suspects[progress->suspect_index];
        retest_procedure_free(&progress->retest);
        progress->retest =
            start_retest(report, entry, get_retest_basis(report, &progress->review, entry),
                         context->snapshot->now);
        progress->is_node_started = true;
    }
    progress->suspect_index += !progress->is_node_started;
    return PHASE_START_RETESTS;
}

static enum decision_phase respond_to_job(const struct procedure_context *context,
                                          struct decision_progress *progress)
{
    return advance_job_procedure(context, &progress->job) ? PHASE_DONE : PHASE_RESPOND_TO_JOB;
}

/* Each function runs one step of its phase, and returns the phase of the next step. */
static enum decision_phase (*const phase_functions[PHASE_DONE])(const struct procedure_context *,
                                                                struct decision_progress *) = {
    [PHASE_LOAD_NODES] = load_nodes,           [PHASE_CHOOSE_PROCEDURE] = choose_procedure,
    [PHASE_ABORT_RETEST] = run_aborted_retest, [PHASE_CONTINUE_RETEST] = run_continued_retest,
    [PHASE_REVIEW_EVIDENCE] = review_evidence, [PHASE_DRAIN_FAULTY_NODES] = drain_faulty_nodes,
    [PHASE_START_RETESTS] = start_retests,     [PHASE_RESPOND_TO_JOB] = respond_to_job,
};

struct action_list decide_actions(const struct report *report,
                                  const struct cluster_snapshot *snapshot,
                                  const struct error *error, struct decision_progress *progress)
{
    struct action_list actions = {};
    struct procedure_context context = {report, snapshot, error, &actions};
    while (actions.count == 0 && progress->phase != PHASE_DONE) {
        progress->phase = phase_functions[progress->phase](&context, progress);
        context.error = nullptr;
    }
    return actions;
}

void decision_progress_free(struct decision_progress *progress)
{
    node_drain_free(&progress->drain);
    retest_procedure_free(&progress->retest);
    job_procedure_free(&progress->job);
    *progress = (struct decision_progress){};
}

void run_actions(const struct report *report, const struct cluster_snapshot *snapshot,
                 action_executor *execute, void *context)
{
    CLEANUP(decision_progress_free) struct decision_progress progress = {};
    struct error error;
    bool has_failed = false;
    for (;;) {
        CLEANUP(action_list_free)
        struct action_list actions =
            decide_actions(report, snapshot, has_failed ? &error : nullptr, &progress);
        if (actions.count == 0)
            return;
        for (int i = 0; i < actions.count; i++)
            has_failed = !execute(context, &actions.items[i], &error);
    }
}
