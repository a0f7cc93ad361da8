/* What is normal when all rails of a pair run at the same time. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Returns true if `stage` uses all NICs of a pair at the same time. Rails that share a link then
 * limit each other, and so do the pairs that share an uplink. */
static inline bool loads_all_nics(enum stage stage)
{
    return get_stage(stage)->is_concurrent && get_stage(stage)->link == LINK_NETWORK;
}

/* Returns the `solo_values` of `analysis`: the best value of each node and rail in STAGE_RAIL, at
 * its largest size. Returns null unless loads_all_nics() holds for the stage. The caller frees the
 * array. */
double *compute_solo_values(const struct stage_analysis *analysis);

/* Returns true if the rail of `trial`, together with the rails that may share a link with it on one
 * of its nodes, carried about as much at `step_index` as that rail does alone. It is then as fast
 * as the node's design allows. Always false in a stage without `solo_values`. */
bool is_link_fully_used(const struct stage_analysis *analysis, const struct trial *trial,
                        int step_index);

/* Returns true if the switch of `node_index` on the rail of `result` is unknown, so that no job can
 * give it a switch peer, and a collective misses a threshold that the nodes have met before. */
bool may_slow_collective(const struct stage_analysis *analysis, int node_index,
                         const struct node_result *result);

/* Returns true if `result`, that of `node_index` on one rail, may be slow only because the fabric
 * gives a node less across switches than all its rails need. It then has no failure with a switch
 * peer, and no other evidence excludes that. Always false in a stage without `solo_values`. */
bool may_be_limited_by_uplink_load(const struct stage_analysis *analysis, int node_index,
                                   const struct node_result *result);
