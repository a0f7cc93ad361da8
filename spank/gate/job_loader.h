/* Builds the job context from what is on the node: the supervisor's variables, slurm.conf, and the
 * files that the prolog has saved. A job that is not checked therefore costs no RPC. */
#pragma once

#include "spank/gate/job_context.h"

/* Overwrites `job` with the context of the current prolog, or epilog if `is_epilog`. Never fails:
 * invalid input is logged or becomes the precondition failure. If `job->level` is LEVEL_OFF, the
 * members that only a check needs are zero. */
void load_job_context(struct job_context *job, bool is_epilog);

/* In the prolog, saves what the epilog needs, if the epilog may check `job`. Logs a failure. */
void save_epilog_state(const struct job_context *job);
