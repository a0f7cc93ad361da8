/* Collects the evidence from a node's failed trials, and derives the node's result in a stage. */
#pragma once

#include "policy/analysis/peer_statistics.h"

/* Returns a result with `status` on `rail_index` that has no failed trial. */
static inline struct node_result create_node_result(enum node_status status, int rail_index)
{
    return (struct node_result){
        .status = status,
        .rail_index = rail_index,
        .trial_index = NO_INDEX,
        .slow_trial_index = NO_INDEX,
        .step_index = NO_INDEX,
    };
}

/* Returns the result of `node_index` on its worst rail: that with the most severe status, and among
 * those the slowest. `analysis` must have its `rail_passed` set. `passed_peers` is a cache with
 * `only_passed`. */
struct node_result evaluate_node(const struct stage_analysis *analysis,
                                 struct peer_statistics_cache *passed_peers, int node_index);
