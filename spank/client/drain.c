/* Node updates through slurm_update_node(). */
#include "spank/client/drain.h"

bool is_nccl_check_drain_reason(const char *reason)
{
    return starts_with(or_empty(reason), DRAIN_REASON_PREFIX);
}

bool node_is_drained_by_nccl_check(const node_info_t *node)
{
    return (node->node_state & NODE_STATE_DRAIN) && is_nccl_check_drain_reason(node->reason);
}

static update_node_msg_t create_node_update(const char *node_name)
{
    update_node_msg_t update;
    slurm_init_update_node_msg(&update);
    update.node_names = (char *)node_name;
    return update;
}

/* `operation` completes "cannot ... node NAME" in the error message. */
[[nodiscard]] static bool send_node_update(update_node_msg_t *update, const char *operation,
                                           struct error *error)
{
    return slurm_update_node(update) == SLURM_SUCCESS ||
           error_set(error, "cannot %s node %s: slurm_update_node: %s", operation,
                     update->node_names, get_slurm_error_text());
}

bool drain_node_with_reason(const char *node_name, const char *reason, struct error *error)
{
    update_node_msg_t update = create_node_update(node_name);
    update.node_state = NODE_STATE_DRAIN;
    update.reason = (char *)reason;
    return send_node_update(&update, "drain", error);
}

bool clear_node_drain(const char *node_name, struct error *error)
{
    update_node_msg_t update = create_node_update(node_name);
    update.node_state = NODE_STATE_UNDRAIN;
    return send_node_update(&update, "undrain", error);
}

bool set_node_comment(const char *node_name, const char *comment, struct error *error)
{
    update_node_msg_t update = create_node_update(node_name);
    update.comment = (char *)comment;
    return send_node_update(&update, "set the Comment of", error);
}
