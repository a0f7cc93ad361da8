/* Decides what happens to the nodes and the job after a check. It does no I/O and reads no clock,
 * so the gate, the simulator and the unit tests all run the same decisions, each with its own
 * executor.
 *
 * Most decisions depend on the result of an earlier action: a drain is rolled back if another gate
 * has used up MaxDrain meanwhile, and the job's response depends on which drains succeeded. So one
 * call returns the actions up to the next such result, and the executor calls again. */
#pragma once

#include "policy/action/evidence_review.h"
#include "policy/action/job_procedure.h"
#include "policy/action/node_drain.h"
#include "policy/action/retest_procedure.h"

/* In the order in which they run. */
enum decision_phase {
    PHASE_LOAD_NODES,
    PHASE_CHOOSE_PROCEDURE,
    PHASE_ABORT_RETEST,    /* only in a retest job that cannot read the nodes */
    PHASE_CONTINUE_RETEST, /* only in any other retest job */
    PHASE_REVIEW_EVIDENCE, /* only in a user's job or a probe job */
    PHASE_DRAIN_FAULTY_NODES,
    PHASE_START_RETESTS, /* returns to the previous phase if it makes a suspect faulty */
    PHASE_RESPOND_TO_JOB,
    PHASE_DONE,
};

/* How far the decisions on one report have come. Zero it before the first call. */
struct decision_progress {
    enum decision_phase phase;
    int faulty_node_index, suspect_index; /* of the next ones in the report */
    bool is_node_started;                 /* the procedure of one of them is in progress */
    struct evidence_review review;
    struct node_drain drain;
    struct retest_procedure retest;
    struct job_procedure job;
};

/* Returns the next actions for `report` in the cluster that `snapshot` describes, and advances
 * `progress` past them. An empty list means that all is decided. The caller runs all actions in
 * order, even after a failure, and frees the list.
 *
 * `error` is the failure of the last action of the previous list, or null. The result depends only
 * on the arguments. */
struct action_list decide_actions(const struct report *report,
                                  const struct cluster_snapshot *snapshot,
                                  const struct error *error, struct decision_progress *progress);

/* Frees all that `progress` owns, and zeroes it. */
void decision_progress_free(struct decision_progress *progress);

/* Runs `action`, and records its effect in the report and the snapshot that `context` leads to.
 * Returns false and sets `error` if the action fails. */
typedef bool action_executor(void *context, const struct action *action, struct error *error);

/* Calls decide_actions() with `report` and `snapshot` until all is decided, and passes each action
 * to `execute` with `context`. */
void run_actions(const struct report *report, const struct cluster_snapshot *snapshot,
                 action_executor *execute, void *context);
