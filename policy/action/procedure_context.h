/* What the procedures behind decide_actions() have in common.
 *
 * A procedure is a sequence of steps with its progress in a struct. Its advance_*() function runs
 * one step, which may append actions, and returns true once the procedure has finished. The actions
 * run before the next step, which sees their effects in the snapshot and the report. */
#pragma once

#include "policy/action/action.h"
#include "policy/action/snapshot.h"

struct procedure_context {
    const struct report *report;
    const struct cluster_snapshot *snapshot;
    /* Why the last action of the previous step failed. Null if it succeeded, or if that step
     * appended none. */
    const struct error *error;
    struct action_list *actions; /* the step appends to this list */
};
