/* Turns the plans of retest.h into actions, and handles their failures. */
#include "policy/action/retest_procedure.h"

#include <sys/param.h>

#include "policy/action/evidence_review.h"
#include "policy/action/peer_candidates.h"
#include "policy/action/retest_findings.h"

struct retest_procedure start_retest(const struct report *report,
                                     const struct flagged_entry *suspect, enum retest_basis basis,
                                     double now)
{
    return (struct retest_procedure){.state = create_retest_state(report, suspect, basis, now)};
}

struct retest_procedure continue_retest(const struct retest_state *state,
                                        const struct report *report)
{
    struct retest_procedure procedure = {.state = retest_state_copy(state)};
    record_retest_job(&procedure.state, report);
    return procedure;
}

/* Takes ownership of `reason`. Returns the step that releases the suspect. */
static enum retest_step end_inconclusive_retest(struct retest_procedure *procedure, char *reason)
{
    procedure->release_reason = reason;
    procedure->fault_domain = FAULT_DOMAIN_UNRESOLVED;
    return RETEST_RELEASE;
}

void abort_retest(struct retest_procedure *procedure, const char *reason)
{
    procedure->step = end_inconclusive_retest(procedure, xstrdup(reason));
}

/* The refusal is recorded in the report so that `scan` can fail. */
static enum retest_step end_after_refusal(const struct procedure_context *context,
                                          struct retest_procedure *procedure, const char *cause)
{
    add_action(context->actions, ACTION_RECORD_JOB_REFUSAL, nullptr);
    return end_inconclusive_retest(procedure, xformat("Slurm refuses its retest job: %s", cause));
}

static bool is_in_retest_job(const struct procedure_context *context)
{
    return context->snapshot->request.retest != nullptr;
}

static enum retest_step load_queued_jobs(const struct procedure_context *context,
                                         struct retest_procedure *)
{
    add_action(context->actions, ACTION_LOAD_RETEST_JOBS, nullptr);
    return RETEST_FIND_QUEUED_JOB;
}

static bool has_retest_outside_job(const struct cluster_snapshot *snapshot)
{
    for (int i = 0; i < snapshot->nodes_under_retest.count; i++)
        if (!strings_contain(snapshot->request.nodes, snapshot->nodes_under_retest.items[i]))
            return true;
    return false;
}

static enum retest_step find_queued_job(const struct procedure_context *context,
                                        struct retest_procedure *procedure)
{
    const char *suspect = procedure->state.suspect;
    if (is_in_retest_job(context))
        return context->error ? end_inconclusive_retest(procedure, xstrdup(context->error->message))
                              : RETEST_LOAD_TOPOLOGY;
    /* An earlier check's retest may be in progress, so the suspect is not released. */
    if (context->error) {
        add_applied_action_record(context->actions, suspect, APPLIED_ACTION_NONE,
                                  context->error->message);
        return RETEST_DONE;
    }
    /* One retest tells whether a threshold is too high for all nodes. */
    if (procedure->state.basis == RETEST_FOR_THRESHOLD && has_retest_outside_job(context->snapshot))
        return RETEST_DONE;
    if (!strings_contain(&context->snapshot->nodes_under_retest, suspect))
        return RETEST_LOAD_TOPOLOGY;
    add_action(context->actions, ACTION_VERIFY_RETEST_JOB, suspect);
    return RETEST_CANCEL_STALLED_JOB;
}

static bool is_quarantined(const struct procedure_context *context, const char *node_name)
{
    const struct node_snapshot *node = snapshot_find_node(context->snapshot, node_name);
    return node && node->quarantine_end_time != 0;
}

static enum retest_step keep_queued_job(const struct procedure_context *context,
                                        const char *suspect)
{
    add_applied_action_record(context->actions, suspect,
                              is_quarantined(context, suspect) ? APPLIED_ACTION_QUARANTINE
                                                               : APPLIED_ACTION_RETEST,
                              nullptr);
    return RETEST_DONE;
}

/* A job that has let another job overtake it is replaced too, as there is now more evidence, and
 * other peers may be free. */
static enum retest_step cancel_stalled_job(const struct procedure_context *context,
                                           struct retest_procedure *procedure)
{
    const char *suspect = procedure->state.suspect;
    if (!context->error && (is_quarantined(context, suspect) ||
                            has_stronger_prior_failure(context->report, &procedure->state)))
        return keep_queued_job(context, suspect);
    if (context->error && is_quarantined(context, suspect))
        procedure->stall_reason = xstrdup(context->error->message);
    add_action(context->actions, ACTION_CANCEL_RETEST_JOBS, suspect);
    return RETEST_HANDLE_CANCELLATION;
}

static enum retest_step handle_cancellation(const struct procedure_context *context,
                                            struct retest_procedure *procedure)
{
    if (context->error)
        return keep_queued_job(context, procedure->state.suspect);
    return procedure->stall_reason ? end_after_refusal(context, procedure, procedure->stall_reason)
                                   : RETEST_LOAD_TOPOLOGY;
}

static enum retest_step load_topology(const struct procedure_context *context,
                                      struct retest_procedure *procedure)
{
    const struct node_snapshot *suspect =
        snapshot_find_node(context->snapshot, procedure->state.suspect);
    if (!suspect || !suspect->has_all_gpus)
        return end_inconclusive_retest(
            procedure, xstrdup("Slurm has drained one of its GPUs, or no longer has the node"));
    add_action(context->actions, ACTION_LOAD_TOPOLOGY, nullptr);
    return RETEST_LOAD_PEERS;
}

static enum retest_step load_peers(const struct procedure_context *context,
                                   struct retest_procedure *procedure)
{
    if (context->error)
        return end_inconclusive_retest(procedure, xstrdup(context->error->message));
    add_action(context->actions, ACTION_LOAD_DRAIN_RECORDS, nullptr)->nodes =
        snapshot_list_same_type_names(context->snapshot, procedure->state.suspect);
    add_action(context->actions, ACTION_LOAD_OTHER_JOBS, nullptr);
    return RETEST_APPLY_PLAN;
}

/* A suspect that its retest job has found faulty is among the report's faulty nodes already. */
static enum retest_step apply_drain_plan(const struct procedure_context *context,
                                         const struct retest_procedure *procedure,
                                         const struct retest_plan *plan)
{
    const struct retest_state *state = &procedure->state;
    if (report_find_suspect(context->report, state->suspect)) {
        struct action *action =
            add_action(context->actions, ACTION_PROMOTE_SUSPECT, state->suspect);
        action->nodes = list_all_reference_peers(state);
        action->may_be_uplink_fault = plan->may_be_uplink_fault;
    }
    return RETEST_END_PREEMPTION_GUARD;
}

/* Appends the end of the suspect's quarantine, and returns the rest of it to the suspect's limit.
 */
static struct action *add_release(const struct procedure_context *context,
                                  struct retest_procedure *procedure)
{
    const struct node_snapshot *node =
        snapshot_find_node(context->snapshot, procedure->state.suspect);
    time_t now = (time_t)context->snapshot->now;
    /* A quarantine that this procedure has made is not counted yet. */
    if (procedure->is_record_loaded && !procedure->quarantine.node_name && node &&
        node->quarantine_end_time > now) {
        drain_record_add_quarantine(
            &procedure->record, now,
            -(int)MIN(node->quarantine_end_time - now, RETEST_QUARANTINE_SECONDS));
        procedure->is_record_changed = true;
    }
    return add_action(context->actions, ACTION_RELEASE_NODE, procedure->state.suspect);
}

/* Returns the time until which the suspect may be quarantined. The state has it too, as the record
 * may not be readable on the node that leads the next job. */
static time_t get_quarantine_end_time(const struct procedure_context *context,
                                      const struct retest_procedure *procedure)
{
    const struct retest_state *state = &procedure->state;
    time_t now = (time_t)context->snapshot->now;
    if (is_quarantined(context, state->suspect))
        return snapshot_find_node(context->snapshot, state->suspect)->quarantine_end_time;
    time_t end_time =
        now + RETEST_QUARANTINE_SECONDS - get_recent_quarantine_seconds(&procedure->record, now);
    return state->quarantine_end_time != 0 ? MIN(end_time, state->quarantine_end_time) : end_time;
}

static enum retest_step apply_job_plan(const struct procedure_context *context,
                                       struct retest_procedure *procedure, struct retest_plan *plan)
{
    struct retest_state *state = &procedure->state;
    strings_add(&procedure->job_nodes, xstrdup(state->suspect));
    for (int i = 0; i < RETEST_PEER_COUNT; i++)
        strings_add(&procedure->job_nodes, xstrdup(plan->peers[i]));
    procedure->alternative_peers = STEAL(plan->alternative_peers);
    procedure->begin_time = plan->begin_time;
    procedure->wait_seconds = plan->wait_seconds;
    procedure->is_background = plan->is_background;
    state->has_flagged_peer = plan->has_flagged_peer;
    if (plan->quarantine_skip_reason) {
        procedure->quarantine.skip_reason = xstrdup(plan->quarantine_skip_reason);
        if (is_in_retest_job(context) && is_quarantined(context, state->suspect))
            add_release(context, procedure)->is_best_effort = true;
        return RETEST_SUBMIT_JOB;
    }
    state->quarantine_end_time = get_quarantine_end_time(context, procedure);
    if (is_quarantined(context, state->suspect))
        return RETEST_SUBMIT_JOB;
    procedure->quarantine = (struct node_removal){
        .node_name = xstrdup(state->suspect), .quarantine_end_time = state->quarantine_end_time};
    return RETEST_QUARANTINE;
}

/* `entry` is the suspect's, or null. */
static struct retest_plan create_plan(const struct procedure_context *context,
                                      struct retest_procedure *procedure,
                                      const struct flagged_entry *entry)
{
    const struct retest_state *state = &procedure->state;
    const struct cluster_snapshot *snapshot = context->snapshot;
    bool is_reserved = snapshot_find_node(snapshot, state->suspect)->is_reserved_by_site;
    struct retest_inputs inputs = {
        .report = context->report,
        .now = snapshot->now,
        .timeout_seconds = snapshot->request.timeout_seconds,
        .quarantine_end_time = (double)get_quarantine_end_time(context, procedure),
        .is_failure_conclusive =
            entry && is_failure_isolated(entry) && state->basis == RETEST_FOR_FAILURE &&
            (is_in_retest_job(context) || is_failure_conclusive(context->report, entry)),
        .has_wait_limit = snapshot->can_partition_preempt || is_reserved,
        .is_in_site_reservation = is_reserved,
    };
    CLEANUP(peer_candidate_list_free)
    struct peer_candidate_list candidates =
        find_peer_candidates(context->report, snapshot, state, &inputs.suspect_wait_seconds);
    inputs.candidates = &candidates;
    procedure->state.similar_peer_count = candidates.tested_similar_count;
    return plan_retest(state, &inputs);
}

static void apply_drain_record(const struct cluster_snapshot *snapshot,
                               struct retest_procedure *procedure)
{
    const char *suspect = procedure->state.suspect;
    CLEANUP(strings_free) struct strings names = snapshot_list_same_type_names(snapshot, suspect);
    int index = strings_find(&names, suspect);
    procedure->is_record_loaded = index >= 0;
    if (!procedure->is_record_loaded)
        return;
    procedure->record = drain_record_copy(&snapshot->drain_records[index]);
    restore_earlier_evidence(&procedure->state, &procedure->record);
}

static enum retest_step apply_plan(const struct procedure_context *context,
                                   struct retest_procedure *procedure)
{
    if (context->error)
        return end_inconclusive_retest(procedure, xstrdup(context->error->message));
    struct retest_state *state = &procedure->state;
    const struct flagged_entry *entry = report_find_suspect(context->report, state->suspect);
    if (entry) {
        CLEANUP(strings_free) struct strings peers = list_all_reference_peers(state);
        state->has_same_switch_reference_peer |=
            has_same_switch_peer(context->report, context->snapshot, entry, &peers);
    }
    apply_drain_record(context->snapshot, procedure);
    struct retest_plan plan = create_plan(context, procedure, entry);
    if (plan.decision == RETEST_DRAIN_SUSPECT)
        return apply_drain_plan(context, procedure, &plan);
    procedure->is_record_changed = record_retest_findings(&procedure->record, context->report,
                                                          context->snapshot, state, &plan);
    if (plan.decision == RETEST_RUN_JOB)
        return apply_job_plan(context, procedure, &plan);
    if (plan.is_uplink_slow) {
        /* The peer on the uplink's other side is no suspect. */
        add_suspect_clearance(context->actions, context->report, FAULT_DOMAIN_FABRIC);
        add_action(context->actions, ACTION_RECORD_SLOW_UPLINK, state->suspect);
    }
    procedure->release_reason = xstrdup(plan.release_reason);
    procedure->fault_domain = plan.fault_domain;
    return RETEST_RELEASE;
}

/* The job is submitted even if the suspect cannot be quarantined. */
static enum retest_step quarantine_suspect(const struct procedure_context *context,
                                           struct retest_procedure *procedure)
{
    return advance_node_removal(context, &procedure->quarantine) ? RETEST_SUBMIT_JOB
                                                                 : RETEST_QUARANTINE;
}

static enum retest_step submit_job(const struct procedure_context *context,
                                   struct retest_procedure *procedure)
{
    struct action *action =
        add_action(context->actions, ACTION_SUBMIT_RETEST_JOB, procedure->state.suspect);
    action->retest_state = retest_state_copy(&procedure->state);
    action->nodes = strings_copy(&procedure->job_nodes);
    action->alternative_peers = strings_copy(&procedure->alternative_peers);
    action->is_background = procedure->is_background;
    action->begin_time = procedure->begin_time;
    action->end_time = (time_t)procedure->begin_time + procedure->wait_seconds +
                       context->snapshot->request.retest_time_limit_seconds;
    return RETEST_HANDLE_SUBMISSION;
}

static enum retest_step handle_submission(const struct procedure_context *context,
                                          struct retest_procedure *procedure)
{
    if (context->error)
        return end_after_refusal(context, procedure, context->error->message);
    const char *skip_reason = procedure->quarantine.skip_reason;
    add_applied_action_record(context->actions, procedure->state.suspect,
                              skip_reason ? APPLIED_ACTION_RETEST : APPLIED_ACTION_QUARANTINE,
                              skip_reason);
    if (procedure->quarantine.node_name && !skip_reason) {
        time_t now = (time_t)context->snapshot->now;
        drain_record_add_quarantine(&procedure->record, now,
                                    (int)(procedure->quarantine.quarantine_end_time - now));
        procedure->is_record_changed = true;
    }
    return RETEST_SAVE_DRAIN_RECORD;
}

static enum retest_step release_suspect(const struct procedure_context *context,
                                        struct retest_procedure *procedure)
{
    struct action *action = add_release(context, procedure);
    action->text = xstrdup(procedure->release_reason);
    action->fault_domain = procedure->fault_domain;
    return RETEST_HANDLE_RELEASE;
}

static enum retest_step handle_release(const struct procedure_context *context,
                                       struct retest_procedure *procedure)
{
    const char *suspect = procedure->state.suspect;
    if (context->error)
        add_action(context->actions, ACTION_RECORD_NOTE, nullptr)->text =
            xformat("%s may still be quarantined: %s", suspect, context->error->message);
    else if (is_in_retest_job(context))
        add_action(context->actions, ACTION_RECORD_NOTE, nullptr)->text =
            xformat("%s is back in service: %s", suspect, procedure->release_reason);
    if (!is_in_retest_job(context))
        add_applied_action_record(context->actions, suspect, APPLIED_ACTION_NONE,
                                  procedure->release_reason);
    return RETEST_SAVE_DRAIN_RECORD;
}

static enum retest_step save_drain_record(const struct procedure_context *context,
                                          struct retest_procedure *procedure)
{
    if (procedure->is_record_loaded && procedure->is_record_changed)
        add_best_effort_action(context->actions, ACTION_SAVE_DRAIN_RECORD, procedure->state.suspect)
            ->drain_record = STEAL(procedure->record);
    return RETEST_END_PREEMPTION_GUARD;
}

/* A retest job that is being checked has its nodes, so it can no longer preempt. */
static enum retest_step end_preemption_guard(const struct procedure_context *context,
                                             struct retest_procedure *)
{
    if (is_in_retest_job(context) && context->snapshot->job.has_preemption_guard)
        add_best_effort_action(context->actions, ACTION_END_PREEMPTION_GUARD, nullptr);
    return RETEST_DONE;
}

/* Each function runs its step, and returns the next. */
static enum retest_step (*const step_functions[RETEST_DONE])(const struct procedure_context *,
                                                             struct retest_procedure *) = {
    [RETEST_LOAD_QUEUED_JOBS] = load_queued_jobs,
    [RETEST_FIND_QUEUED_JOB] = find_queued_job,
    [RETEST_CANCEL_STALLED_JOB] = cancel_stalled_job,
    [RETEST_HANDLE_CANCELLATION] = handle_cancellation,
    [RETEST_LOAD_TOPOLOGY] = load_topology,
    [RETEST_LOAD_PEERS] = load_peers,
    [RETEST_APPLY_PLAN] = apply_plan,
    [RETEST_QUARANTINE] = quarantine_suspect,
    [RETEST_SUBMIT_JOB] = submit_job,
    [RETEST_HANDLE_SUBMISSION] = handle_submission,
    [RETEST_RELEASE] = release_suspect,
    [RETEST_HANDLE_RELEASE] = handle_release,
    [RETEST_SAVE_DRAIN_RECORD] = save_drain_record,
    [RETEST_END_PREEMPTION_GUARD] = end_preemption_guard,
};

bool advance_retest(const struct procedure_context *context, struct retest_procedure *procedure)
{
    procedure->step = step_functions[procedure->step](context, procedure);
    return procedure->step == RETEST_DONE;
}

void retest_procedure_free(struct retest_procedure *procedure)
{
    retest_state_free(&procedure->state);
    strings_free(&procedure->job_nodes);
    strings_free(&procedure->alternative_peers);
    node_removal_free(&procedure->quarantine);
    drain_record_free(&procedure->record);
    free(procedure->stall_reason);
    free(procedure->release_reason);
    *procedure = (struct retest_procedure){};
}
