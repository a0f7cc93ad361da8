/* A gate's work once it has a report. */
#pragma once

#include "policy/report/report.h"
#include "runner/protocol/job_state.h"
#include "spank/gate/controller_state.h"

/* On the leader: acts on the nodes and the job of `controller` as decide_actions() says, and
 * publishes `report`. Adds the header and what was done to `report`. Returns the result for all of
 * the job's nodes, which the caller frees. A failed action is logged or noted in the report. */
struct job_result finalize_check(struct controller_state *controller, struct report *report);

/* Adds the header of `job` to `report`, and returns its result without acting or publishing. It is
 * for a gate that has no verdict from the leader, or a check that was not run. The caller frees the
 * result. */
struct job_result create_local_job_result(const struct job_context *job, struct report *report);
