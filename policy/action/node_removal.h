/* Removes one node from service, by a drain or a quarantine, within MaxDrain.
 *
 * Slurm has no conditional update, and other gates may be removing nodes at the same time. So the
 * procedure counts the removed nodes before and after its own removal. If there are then too many,
 * it rolls its removal back, and tries again after a random delay. */
#pragma once

#include "policy/action/procedure_context.h"

enum { MAX_REMOVAL_ATTEMPT_COUNT = 5 };

enum removal_step {
    REMOVAL_LOAD_NODES,
    REMOVAL_REMOVE_NODE,
    REMOVAL_RELOAD_NODES,
    REMOVAL_VERIFY_QUOTA,
    REMOVAL_BACK_OFF,
    REMOVAL_DONE,
};

/* The caller sets `node_name` and one of the next two members, and zeroes the rest. */
struct node_removal {
    char *node_name;
    char *drain_reason; /* null for a quarantine */
    time_t quarantine_end_time;

    enum removal_step step;
    int attempt_index;

    /* The result. */
    char *skip_reason;        /* why nccl-check has not removed the node; null if it has */
    bool was_already_drained; /* by an earlier check or another gate */
};

/* Runs the next step of `removal` in `context`. Returns true once it has its result. */
bool advance_node_removal(const struct procedure_context *context, struct node_removal *removal);

/* Frees the strings of `removal`, and zeroes it. */
void node_removal_free(struct node_removal *removal);
