/* Executes one node's part of a round. */
#pragma once

#include "runner/worker_pool.h"

/* Runs on `pool` what `request`, which must not be ROUND_END, assigns to the node at `node_index`,
 * and blocks until that has ended or timed out. Returns the node's response, which is zeroed if the
 * node is in no group. The caller frees it. */
struct round_response execute_round(struct worker_pool *pool, int node_index,
                                    const struct round_request *request);
