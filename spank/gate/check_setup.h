/* Whether and how the leader checks a job. Each function needs the job record and the job's nodes
 * in `controller`. */
#pragma once

#include "runner/protocol/check_parameters.h"
#include "spank/gate/controller_state.h"

/* Returns static text that says why the job's GPUs cannot be checked, or null if they can. */
const char *get_check_skip_reason(const struct controller_state *controller);

/* Returns how many seconds the prolog may take without harming the job; may be INFINITY. */
double get_prolog_budget_seconds(const struct controller_state *controller);

/* Returns the parameters for the leader's runner. The caller frees them. */
struct check_parameters create_job_check_parameters(const struct controller_state *controller);
