/* Turns the decision of job_response.h into actions, and handles their failures. */
#include "policy/action/job_procedure.h"

#include <math.h>

#include "common/clock.h"
#include "policy/action/contention.h"
#include "policy/report/report_text.h"

enum {
    /* Slurm's time limits are whole minutes, so a typical check is not worth an RPC. */
    MIN_TIME_LIMIT_EXTENSION_SECONDS = 15,
    /* The AdminComment lists this many faulty nodes, and as many suspects. */
    MAX_COMMENT_NODE_COUNT = 4,
};

static bool is_stop_response(enum job_response response)
{
    return response == JOB_RESPONSE_REQUEUE || response == JOB_RESPONSE_CANCEL;
}

/* The job may have ended during the check, or others may have changed it. After an epilog there is
 * no job to respond to, and only a check that failed or was inconclusive is published. */
static enum job_step reload_job(const struct procedure_context *context, struct job_procedure *)
{
    if (context->snapshot->request.is_epilog) {
        if (context->report->verdict > VERDICT_SKIPPED)
            add_action(context->actions, ACTION_PUBLISH_EPILOG_REPORT, nullptr);
        return JOB_STEP_DONE;
    }
    if (context->snapshot->job.attempt_state != ATTEMPT_UNKNOWN)
        add_action(context->actions, ACTION_LOAD_JOB, nullptr);
    return JOB_STEP_CHECK_ATTEMPT;
}

/* The owner may have cancelled the attempt, or Slurm may have preempted it or considered it lost.
 * slurmd may still launch its script, and the next attempt would then be a second run. */
static enum job_step check_attempt(const struct procedure_context *context,
                                   struct job_procedure *procedure)
{
    const struct job_snapshot *job = &context->snapshot->job;
    procedure->is_record_current = job->attempt_state != ATTEMPT_UNKNOWN && !context->error;
    if (procedure->is_record_current && job->attempt_state != ATTEMPT_RUNNING) {
        bool is_requeued = job->attempt_state == ATTEMPT_REQUEUED;
        struct action *action = add_action(context->actions, ACTION_PUBLISH_ENDED_ATTEMPT, nullptr);
        action->response = is_requeued ? JOB_RESPONSE_REQUEUE : JOB_RESPONSE_CANCEL;
        strings_add(&action->notes,
                    xformat("the job was %s during its check, and not by nccl-check",
                            is_requeued ? "requeued" : "ended"));
        return JOB_STEP_DONE;
    }
    if (job->has_comment && job->comment.response == JOB_RESPONSE_REQUEUE)
        add_action(context->actions, ACTION_RECORD_EARLIER_SUMMARY, nullptr)->text =
            xstrdup(job->comment.summary);
    return JOB_STEP_DECIDE;
}

/* The counts in the AdminComment are right only if the previous attempt has written them. */
static struct requeue_counts get_requeue_counts(const struct cluster_snapshot *snapshot)
{
    const struct job_comment *comment = &snapshot->job.comment;
    int restart_count = snapshot->request.restart_count;
    if (!snapshot->job.has_comment || comment->restart_count == NO_COUNT ||
        comment->restart_count != restart_count - 1)
        return estimate_requeue_counts(restart_count);
    return (struct requeue_counts){
        comment->requeue_count == NO_COUNT ? 0 : comment->requeue_count,
        comment->ineffective_requeue_count == NO_COUNT ? 0 : comment->ineffective_requeue_count,
    };
}

/* A job cannot release the node that is to run its script. Nor does a step manager learn of the
 * change, so the script's steps would still be sent to the released nodes. */
static bool has_enough_spares(const struct report *report, const struct cluster_snapshot *snapshot)
{
    int flagged_count = report_count_flagged(report);
    return flagged_count > 0 && flagged_count <= snapshot->request.spare_count &&
           !report_find_flagged(report, or_empty(snapshot->job.batch_host)) &&
           !snapshot->job.has_step_manager;
}

static struct response_inputs create_response_inputs(const struct report *report,
                                                     const struct cluster_snapshot *snapshot,
                                                     const struct job_exclusions *exclusions)
{
    const struct job_request *request = &snapshot->request;
    const struct job_snapshot *job = &snapshot->job;
    bool can_exclude_any = exclusions->nodes.count > 0;
    /* A site's job_submit plugin may have refused the exclusions of an earlier attempt. */
    bool may_exclusions_be_refused =
        can_exclude_any && request->restart_count > 0 && job->excluded_nodes.count == 0;
    struct response_inputs inputs = {
        .verdict = report->verdict,
        .fault_domain = report->fault_domain,
        .has_hard_failure = report->has_hard_failure,
        .has_wrong_data = report_has_wrong_data(report),
        .missed_user_threshold = report->is_below_user_threshold,
        .is_due_to_contention = is_failure_due_to_contention(report),
        .action_mode = request->settings->action,
        .is_check_requested = request->is_check_requested,
        .on_fail = request->retest || request->is_probe ? ON_FAIL_WARN : request->on_fail,
        .is_batch = job->is_batch,
        .may_requeue = job->may_requeue,
        .is_heterogeneous = job->is_heterogeneous,
        .has_unflagged_node = report_count_flagged(report) < request->nodes->count,
        .has_enough_spares = has_enough_spares(report, snapshot),
        .can_exclude_any = can_exclude_any,
        .avoids_faulty_nodes = exclusions->covers_faulty_nodes && !may_exclusions_be_refused,
        .requeues = get_requeue_counts(snapshot),
    };
    for (int i = 0; i < report_count_flagged(report); i++) {
        const struct flagged_entry *entry = report_get_flagged(report, i);
        if (!is_flagged_node_removed(snapshot, entry))
            continue;
        inputs.has_removed_node = true;
        inputs.requires_removed_node |= strings_contain(&job->required_nodes, entry->node_name);
    }
    return inputs;
}

static enum job_step decide_response(const struct procedure_context *context,
                                     struct job_procedure *procedure)
{
    procedure->exclusions = choose_job_exclusions(context->report, context->snapshot);
    procedure->inputs =
        create_response_inputs(context->report, context->snapshot, &procedure->exclusions);
    procedure->decision = decide_job_response(&procedure->inputs);
    if (procedure->decision.response != JOB_RESPONSE_SHRINK)
        return JOB_STEP_PUBLISH;
    const struct strings *job_nodes = context->snapshot->request.nodes;
    struct action *action = add_action(context->actions, ACTION_SHRINK_JOB, nullptr);
    for (int i = 0; i < job_nodes->count; i++)
        if (!report_find_flagged(context->report, job_nodes->items[i]))
            strings_add(&action->nodes, xstrdup(job_nodes->items[i]));
    return JOB_STEP_HANDLE_SHRINK;
}

static enum job_step handle_shrink(const struct procedure_context *context,
                                   struct job_procedure *procedure)
{
    if (context->error) {
        procedure->inputs.has_enough_spares = false;
        procedure->decision = decide_job_response(&procedure->inputs);
    }
    return JOB_STEP_PUBLISH;
}

static void append_node_summaries(char **summary, const struct flagged_entry *entries, int count)
{
    for (int i = 0; i < count && i < MAX_COMMENT_NODE_COUNT; i++)
        xappend(summary, "; %s %s", entries[i].node_name,
                entries[i].action == APPLIED_ACTION_NONE
                    ? "flagged"
                    : get_applied_action_text(entries[i].action));
}

static struct job_comment *create_job_comment(const struct procedure_context *context,
                                              const struct job_procedure *procedure)
{
    const struct report *report = context->report;
    struct requeue_counts requeues = procedure->inputs.requeues;
    requeues.total += procedure->decision.response == JOB_RESPONSE_REQUEUE;
    requeues.ineffective += procedure->decision.is_ineffective;
    struct job_comment comment = {
        .verdict = report->verdict,
        .summary = format_report_headline(report),
        .response = procedure->decision.response,
        .restart_count = context->snapshot->request.restart_count,
        .requeue_count = requeues.total > 0 ? requeues.total : NO_COUNT,
        .ineffective_requeue_count = requeues.total > 0 ? requeues.ineffective : NO_COUNT,
        .earlier_summary = copy_nullable_text(report->earlier_summary),
    };
    append_node_summaries(&comment.summary, report->faulty_nodes, report->faulty_node_count);
    append_node_summaries(&comment.summary, report->suspects, report->suspect_count);
    return xmemdup(&comment, sizeof comment);
}

/* Adds the notes for the job's owner to `action`, and the nodes to warn of. */
static void add_owner_notes(const struct procedure_context *context,
                            const struct job_decision *decision, struct action *action)
{
    const struct cluster_snapshot *snapshot = context->snapshot;
    if (is_stop_response(decision->response) && snapshot->request.spare_count > 0) {
        if (!snapshot->job.is_batch)
            strings_add(&action->notes, xstrdup("only a batch job can use --nccl-check-spares"));
        else if (snapshot->job.has_step_manager)
            strings_add(&action->notes,
                        xstrdup("a job with a step manager cannot use --nccl-check-spares"));
    }
    if (decision->note)
        strings_add(&action->notes, xstrdup(decision->note));
    if (decision->response != JOB_RESPONSE_START && decision->response != JOB_RESPONSE_CANCEL)
        return;
    for (int i = 0; i < report_count_flagged(context->report); i++) {
        const struct flagged_entry *entry = report_get_flagged(context->report, i);
        if (!is_flagged_node_removed(snapshot, entry))
            strings_add(&action->nodes, xstrdup(entry->node_name));
    }
}

/* The report is published before the job is stopped, because srun then returns and its caller looks
 * for the report. nccl-check's own jobs have no owner to address. */
static enum job_step publish_response(const struct procedure_context *context,
                                      struct job_procedure *procedure)
{
    enum job_response response = procedure->decision.response;
    struct action *action = add_action(context->actions, ACTION_PUBLISH_RESPONSE, nullptr);
    action->response = response;
    if (!context->snapshot->request.retest && !context->snapshot->request.is_probe)
        add_owner_notes(context, &procedure->decision, action);
    if (procedure->is_record_current)
        action->job_comment = create_job_comment(context, procedure);
    if (!is_stop_response(response))
        return JOB_STEP_EXTEND_TIME_LIMIT;
    add_action(context->actions,
               response == JOB_RESPONSE_REQUEUE ? ACTION_REQUEUE_JOB : ACTION_CANCEL_JOB, nullptr);
    return JOB_STEP_HANDLE_STOP;
}

static enum job_step handle_stop(const struct procedure_context *context,
                                 struct job_procedure *procedure)
{
    if (!context->error && procedure->decision.response == JOB_RESPONSE_CANCEL)
        return JOB_STEP_DONE;
    add_action(context->actions, ACTION_LOAD_JOB, nullptr);
    if (!context->error)
        return JOB_STEP_PREPARE_NEXT_ATTEMPT;
    procedure->stop_failure_note = xformat(
        "warning: Slurm would not stop your job (%s), so it starts", context->error->message);
    return JOB_STEP_VERIFY_FAILED_STOP;
}

/* Slurm accepts these changes only for a job that no longer runs. */
static enum job_step prepare_next_attempt(const struct procedure_context *context,
                                          struct job_procedure *procedure)
{
    const struct strings *new_exclusions = &procedure->exclusions.nodes;
    if (!context->error) {
        struct action *action =
            add_best_effort_action(context->actions, ACTION_PREPARE_NEXT_ATTEMPT, nullptr);
        if (new_exclusions->count > 0)
            action->nodes = strings_copy(&context->snapshot->job.excluded_nodes);
        for (int i = 0; i < new_exclusions->count; i++)
            strings_add(&action->nodes, xstrdup(new_exclusions->items[i]));
    }
    add_best_effort_action(context->actions, ACTION_REFRESH_RETEST_DEPENDENCIES, nullptr);
    return JOB_STEP_DONE;
}

/* Perhaps only the reply was lost. Otherwise the job still runs, and blocking its tasks would lose
 * it, so the report is published again with the job starting. */
static enum job_step verify_failed_stop(const struct procedure_context *context,
                                        struct job_procedure *procedure)
{
    if (!context->error && context->snapshot->job.attempt_state != ATTEMPT_RUNNING)
        return JOB_STEP_DONE;
    procedure->decision =
        (struct job_decision){.response = JOB_RESPONSE_START, .note = procedure->stop_failure_note};
    return JOB_STEP_PUBLISH;
}

/* The check counts towards the job's time limit. */
static enum job_step extend_time_limit(const struct procedure_context *context,
                                       struct job_procedure *procedure)
{
    const struct cluster_snapshot *snapshot = context->snapshot;
    if (procedure->is_record_current && snapshot->job.attempt_state == ATTEMPT_RUNNING &&
        snapshot->job.time_limit_minutes != NO_TIME_LIMIT &&
        snapshot->elapsed_seconds >= MIN_TIME_LIMIT_EXTENSION_SECONDS)
        add_best_effort_action(context->actions, ACTION_SET_TIME_LIMIT, nullptr)
            ->time_limit_minutes = snapshot->job.time_limit_minutes +
                                   (int)ceil(snapshot->elapsed_seconds / SECONDS_PER_MINUTE);
    return JOB_STEP_DONE;
}

/* Each function runs its step, and returns the next. */
static enum job_step (*const step_functions[JOB_STEP_DONE])(const struct procedure_context *,
                                                            struct job_procedure *) = {
    [JOB_STEP_RELOAD] = reload_job,
    [JOB_STEP_CHECK_ATTEMPT] = check_attempt,
    [JOB_STEP_DECIDE] = decide_response,
    [JOB_STEP_HANDLE_SHRINK] = handle_shrink,
    [JOB_STEP_PUBLISH] = publish_response,
    [JOB_STEP_HANDLE_STOP] = handle_stop,
    [JOB_STEP_PREPARE_NEXT_ATTEMPT] = prepare_next_attempt,
    [JOB_STEP_VERIFY_FAILED_STOP] = verify_failed_stop,
    [JOB_STEP_EXTEND_TIME_LIMIT] = extend_time_limit,
};

bool advance_job_procedure(const struct procedure_context *context, struct job_procedure *procedure)
{
    procedure->step = step_functions[procedure->step](context, procedure);
    return procedure->step == JOB_STEP_DONE;
}

void job_procedure_free(struct job_procedure *procedure)
{
    job_exclusions_free(&procedure->exclusions);
    free(procedure->stop_failure_note);
    *procedure = (struct job_procedure){};
}
