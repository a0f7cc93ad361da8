/* The MaxDrain protocol: count, remove, count again, and roll back after a race. */
#include "policy/action/node_removal.h"

#include <string.h>

/* The longest delay after the first attempt. It doubles with each attempt. */
static constexpr double INITIAL_MAX_BACKOFF_SECONDS = 0.1;

#define MAX_DRAIN_SKIP_REASON "MaxDrain is reached"

/* Returns how many more nodes MaxDrain allows, not counting the node of `removal`. A drain ignores
 * quarantined nodes: their retests end soon, and must not keep a faulty node in service. */
static int get_remaining_quota(const struct cluster_snapshot *snapshot,
                               const struct node_removal *removal)
{
    int partition_size = 0, removed_count = 0;
    for (int i = 0; i < snapshot->node_count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[i];
        if (!node->is_in_partition)
            continue;
        bool is_removed = node->is_drained_by_nccl_check ||
                          (!removal->drain_reason && node->quarantine_end_time != 0);
        partition_size++;
        removed_count += is_removed && strcmp(node->name, removal->node_name) != 0;
    }
    return settings_get_max_drain_count(snapshot->request.settings, partition_size) - removed_count;
}

/* Takes ownership of `skip_reason`. */
static enum removal_step skip_removal(struct node_removal *removal, char *skip_reason)
{
    removal->skip_reason = skip_reason;
    return REMOVAL_DONE;
}

static enum removal_step load_nodes(const struct procedure_context *context,
                                    struct node_removal *removal)
{
    if (removal->attempt_index == MAX_REMOVAL_ATTEMPT_COUNT)
        return skip_removal(removal, xstrdup(MAX_DRAIN_SKIP_REASON));
    add_action(context->actions, ACTION_LOAD_NODES, nullptr);
    return REMOVAL_REMOVE_NODE;
}

static enum removal_step remove_node(const struct procedure_context *context,
                                     struct node_removal *removal)
{
    if (context->error)
        return skip_removal(removal, xstrdup(context->error->message));
    const struct node_snapshot *node = snapshot_find_node(context->snapshot, removal->node_name);
    removal->was_already_drained = node && node->is_drained_by_nccl_check;
    if (removal->was_already_drained)
        return REMOVAL_DONE;
    /* A drain would overwrite a Reason that somebody else has set. */
    if (!node || !node->is_in_service || (removal->drain_reason && *node->reason))
        return skip_removal(removal,
                            xformat("it is out of service already: %s", node ? node->reason : ""));
    if (get_remaining_quota(context->snapshot, removal) < 1)
        return skip_removal(removal, xstrdup(MAX_DRAIN_SKIP_REASON));
    if (removal->drain_reason)
        add_action(context->actions, ACTION_DRAIN_NODE, node->name)->text =
            xstrdup(removal->drain_reason);
    else
        add_action(context->actions, ACTION_QUARANTINE_NODE, node->name)->end_time =
            removal->quarantine_end_time;
    return REMOVAL_RELOAD_NODES;
}

static enum removal_step reload_nodes(const struct procedure_context *context,
                                      struct node_removal *removal)
{
    if (context->error)
        return skip_removal(removal, xstrdup(context->error->message));
    add_action(context->actions, ACTION_LOAD_NODES, nullptr);
    return REMOVAL_VERIFY_QUOTA;
}

/* If the nodes cannot be counted, the removal is not rolled back. */
static enum removal_step verify_quota(const struct procedure_context *context,
                                      struct node_removal *removal)
{
    if (context->error || get_remaining_quota(context->snapshot, removal) >= 1)
        return REMOVAL_DONE;
    const struct node_snapshot *node = snapshot_find_node(context->snapshot, removal->node_name);
    /* A Reason other than `drain_reason` is from another drain, which must not be undone. */
    if (!removal->drain_reason)
        add_action(context->actions, ACTION_RELEASE_NODE, removal->node_name);
    else if (node && strcmp(node->reason, removal->drain_reason) == 0)
        add_action(context->actions, ACTION_UNDRAIN_NODE, removal->node_name);
    return REMOVAL_BACK_OFF;
}

/* If the rollback has failed, the node is still removed. */
static enum removal_step back_off(const struct procedure_context *context,
                                  struct node_removal *removal)
{
    if (context->error)
        return REMOVAL_DONE;
    add_action(context->actions, ACTION_BACK_OFF, nullptr)->max_delay_seconds =
        INITIAL_MAX_BACKOFF_SECONDS * (1 << removal->attempt_index++);
    return REMOVAL_LOAD_NODES;
}

/* Each function runs its step, and returns the next. */
static enum removal_step (*const step_functions[REMOVAL_DONE])(const struct procedure_context *,
                                                               struct node_removal *) = {
    [REMOVAL_LOAD_NODES] = load_nodes,     [REMOVAL_REMOVE_NODE] = remove_node,
    [REMOVAL_RELOAD_NODES] = reload_nodes, [REMOVAL_VERIFY_QUOTA] = verify_quota,
    [REMOVAL_BACK_OFF] = back_off,
};

bool advance_node_removal(const struct procedure_context *context, struct node_removal *removal)
{
    removal->step = step_functions[removal->step](context, removal);
    return removal->step == REMOVAL_DONE;
}

void node_removal_free(struct node_removal *removal)
{
    free(removal->node_name);
    free(removal->drain_reason);
    free(removal->skip_reason);
    *removal = (struct node_removal){};
}
