/* What a runner does once it is connected to the others: it either leads the check or follows. */
#pragma once

#include "runner/exchange.h"
#include "runner/protocol/runner_messages.h"
#include "runner/worker_pool.h"

struct runner {
    struct runner_config config;
    double start_time;       /* of the check; a clock_now() value */
    char *jit_cache_setting; /* as in struct worker_config */
    struct worker_pool pool;
    struct exchange exchange;
};

/* Both functions expect that the workers and the baseline loader of `runner` have been started.
 * They fail if a message cannot be exchanged with another runner, or is invalid. */

/* Runs the check or the sweep that `parameters` describe, and sends the results to the parent
 * process. The other runners then still wait for a request. */
[[nodiscard]] bool run_leader(struct runner *runner, const struct check_parameters *parameters,
                              struct error *error);

/* Executes the leader's requests until ROUND_END. */
[[nodiscard]] bool run_follower(struct runner *runner, struct error *error);
