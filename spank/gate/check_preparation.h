/* The part of the job context that only a checked job needs: its deadlines, the site's Slurm
 * settings, the workers' environment, and the preconditions of a check. */
#pragma once

#include "spank/gate/job_context.h"

/* Sets those members of `job` from `conf`. Its nodes, GPUs and settings must be set already. */
void prepare_check(struct job_context *job, const struct slurm_conf *conf);

/* Records that `job` cannot be checked and gets `verdict`, with a copy of `summary`. Only the first
 * call has an effect. */
void set_precondition_failure(struct job_context *job, enum verdict_kind verdict,
                              const char *summary);
