/* The steps around the removal of a faulty node. */
#include "policy/action/node_drain.h"

/* Returns the GPU whose UUID identifies the node's hardware; a zeroed one if the report has none.
 */
static struct gpu_entry get_first_gpu(const struct report *report, const char *node_name)
{
    const struct inventory_entry *node = report_find_node(report, node_name);
    return node && node->gpu_count > 0 ? node->gpus[0] : (struct gpu_entry){};
}

static enum drain_step load_drain_record(const struct procedure_context *context,
                                         const struct flagged_entry *entry, struct node_drain *)
{
    struct action *action = add_action(context->actions, ACTION_LOAD_DRAIN_RECORDS, nullptr);
    strings_add(&action->nodes, xstrdup(entry->node_name));
    return DRAIN_CHECK_REPLACEMENTS;
}

static enum drain_step check_replacements(const struct procedure_context *context,
                                          const struct flagged_entry *entry,
                                          struct node_drain *drain)
{
    const struct cluster_snapshot *snapshot = context->snapshot;
    struct gpu_entry gpu = get_first_gpu(context->report, entry->node_name);
    if (has_fault_survived_replacements(&snapshot->drain_records[0], (time_t)snapshot->now,
                                        gpu.slurm_index, gpu.uuid)) {
        drain->removal.skip_reason =
            xstrdup("its hardware has been replaced three times in a day, and the fault remains");
        return DRAIN_RECORD_RESULT;
    }
    drain->removal = (struct node_removal){
        .node_name = xstrdup(entry->node_name),
        .drain_reason =
            xformat(DRAIN_REASON_PREFIX " %s, job %u", entry->reason, snapshot->request.id),
    };
    return DRAIN_REMOVE_NODE;
}

static enum drain_step remove_node(const struct procedure_context *context,
                                   const struct flagged_entry *, struct node_drain *drain)
{
    return advance_node_removal(context, &drain->removal) ? DRAIN_RECORD_RESULT : DRAIN_REMOVE_NODE;
}

static void record_new_drain(const struct procedure_context *context,
                             const struct flagged_entry *entry)
{
    add_action(context->actions, ACTION_QUEUE_DRAIN_HOOK, entry->node_name)->text =
        xstrdup(entry->cause.id);
    struct gpu_entry gpu = get_first_gpu(context->report, entry->node_name);
    struct action *action =
        add_best_effort_action(context->actions, ACTION_SAVE_DRAIN_RECORD, entry->node_name);
    action->drain_record = drain_record_copy(&context->snapshot->drain_records[0]);
    drain_record_add_drain(&action->drain_record, (time_t)context->snapshot->now, gpu.slurm_index,
                           gpu.uuid);
}

/* The node's retest is over whether or not it was drained, so a quarantine ends in both cases. */
static enum drain_step record_result(const struct procedure_context *context,
                                     const struct flagged_entry *entry, struct node_drain *drain)
{
    const char *skip_reason = drain->removal.skip_reason;
    if (!skip_reason && !drain->removal.was_already_drained)
        record_new_drain(context, entry);
    add_applied_action_record(context->actions, entry->node_name,
                              skip_reason ? APPLIED_ACTION_NONE : APPLIED_ACTION_DRAIN,
                              skip_reason);
    add_best_effort_action(context->actions, ACTION_RELEASE_NODE, entry->node_name);
    /* Only a node that has failed before can have a retest job, which now could never start. */
    const struct inventory_entry *node = report_find_node(context->report, entry->node_name);
    if (skip_reason || !node || !node->prior || context->snapshot->request.retest)
        return DRAIN_DONE;
    add_action(context->actions, ACTION_LOAD_RETEST_JOBS, nullptr);
    return DRAIN_CANCEL_RETEST_JOBS;
}

static enum drain_step cancel_retest_jobs(const struct procedure_context *context,
                                          const struct flagged_entry *entry, struct node_drain *)
{
    if (strings_contain(&context->snapshot->nodes_under_retest, entry->node_name))
        add_best_effort_action(context->actions, ACTION_CANCEL_RETEST_JOBS, entry->node_name);
    return DRAIN_DONE;
}

/* Each function runs its step, and returns the next. */
static enum drain_step (*const step_functions[DRAIN_DONE])(const struct procedure_context *,
                                                           const struct flagged_entry *,
                                                           struct node_drain *) = {
    [DRAIN_LOAD_RECORD] = load_drain_record,
    [DRAIN_CHECK_REPLACEMENTS] = check_replacements,
    [DRAIN_REMOVE_NODE] = remove_node,
    [DRAIN_RECORD_RESULT] = record_result,
    [DRAIN_CANCEL_RETEST_JOBS] = cancel_retest_jobs,
};

bool advance_node_drain(const struct procedure_context *context, const struct flagged_entry *entry,
                        struct node_drain *drain)
{
    drain->step = step_functions[drain->step](context, entry, drain);
    return drain->step == DRAIN_DONE;
}

void node_drain_free(struct node_drain *drain)
{
    node_removal_free(&drain->removal);
    *drain = (struct node_drain){};
}
