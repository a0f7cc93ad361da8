/* Drains one faulty node, updates its drain record, and ends its retest. */
#pragma once

#include "policy/action/node_removal.h"

enum drain_step {
    DRAIN_LOAD_RECORD,
    DRAIN_CHECK_REPLACEMENTS,
    DRAIN_REMOVE_NODE,
    DRAIN_RECORD_RESULT,
    DRAIN_CANCEL_RETEST_JOBS,
    DRAIN_DONE,
};

/* A zeroed struct is a drain that has not started. */
struct node_drain {
    enum drain_step step;
    struct node_removal removal;
};

/* Runs the next step of `drain` in `context`. `entry` is the report's entry of the faulty node.
 * Returns true once the procedure has finished. */
bool advance_node_drain(const struct procedure_context *context, const struct flagged_entry *entry,
                        struct node_drain *drain);

/* Frees all that `drain` owns, and zeroes it. */
void node_drain_free(struct node_drain *drain);
