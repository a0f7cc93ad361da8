/* Decides which nodes run in the next round of a stage of pairs. pairing.h chooses their peers.
 * Each function adds no group to `round` if the stage of `analysis` has no such work left. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Adds to `round` the pairs that give each node of `analysis` a final status: all nodes in the
 * first round, and then those that need a retest. May set the round's delay. */
void plan_node_status_round(const struct stage_analysis *analysis, struct round *round);

/* Does what plan_node_status_round() does. If that adds no pair and no node is flagged, adds the
 * pairs that test further paths between nodes that have passed. */
void plan_pair_round(const struct stage_analysis *analysis, struct round *round);

/* Returns true if a node of `analysis` is a suspect or faulty. With `only_hard_failures`, a node
 * that is only slow does not count. */
bool has_flagged_result(const struct stage_analysis *analysis, bool only_hard_failures);
