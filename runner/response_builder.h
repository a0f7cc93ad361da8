/* Builds a node's response to a round. */
#pragma once

#include "runner/worker_pool.h"

/* Returns the node's inventory and the results of the round, which is one of `stage`, and makes all
 * workers idle. Call it after one of the waits of `pool`. The caller frees the response. */
struct round_response collect_round_response(struct worker_pool *pool, enum stage stage);
