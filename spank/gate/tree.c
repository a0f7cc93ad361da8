/* Rank arithmetic of the gates' tree. */
#include "spank/gate/tree.h"

#include <sys/param.h>

#include "policy/report/result_text.h"

int get_parent_rank(int rank)
{
    return (rank - 1) / TREE_FAN_OUT;
}

struct range get_child_ranks(int rank, int node_count)
{
    int first_rank = MIN(rank * TREE_FAN_OUT + 1, node_count);
    return (struct range){first_rank, MIN(first_rank + TREE_FAN_OUT, node_count) - 1};
}

participant_mask get_participant_bit(int child_rank)
{
    return 1U << (unsigned)(child_rank - 1) % TREE_FAN_OUT;
}

participant_mask get_all_participants(int rank, int node_count)
{
    participant_mask mask = PARTICIPANT_SELF;
    struct range children = get_child_ranks(rank, node_count);
    for (int child_rank = children.low; child_rank <= children.high; child_rank++)
        mask |= get_participant_bit(child_rank);
    return mask;
}

char *format_pending_nodes(const struct strings *node_names, int rank,
                           const participant_mask *pending_masks)
{
    CLEANUP(strings_free) struct strings names = {};
    AUTO_FREE bool *is_pending = xcalloc((size_t)node_names->count, sizeof *is_pending);
    for (int i = rank; i < node_names->count; i++) {
        int parent_rank = get_parent_rank(i);
        is_pending[i] = i == rank || (is_pending[parent_rank] &&
                                      (pending_masks[parent_rank] & get_participant_bit(i)));
        if (!is_pending[i])
            continue;
        bool has_children = get_all_participants(i, node_names->count) != PARTICIPANT_SELF;
        if (pending_masks[i] == 0 && has_children)
            strings_add(&names,
                        xformat("%s (or a node that responds through it)", node_names->items[i]));
        else if (pending_masks[i] == 0 || (pending_masks[i] & PARTICIPANT_SELF))
            strings_add(&names, xstrdup(node_names->items[i]));
    }
    return format_name_list(&names);
}
