/* Chooses the peers in a round of pairs. Each function that takes `round` appends pairs of the
 * participants of `analysis` to it, with no node in two of them.
 *
 * The pairing order sorts the participants by hardware type, then by switch, then by index. In a
 * stage of LINK_NVLINK it sorts by clique first, and each pair is within one clique. */
#pragma once

#include "policy/analysis/retest_mode.h"
#include "policy/analysis/stage_analysis.h"

/* Pairs all nodes: with a node of the same hardware type on the same switch if possible, otherwise
 * with one of the same type, otherwise with any. Of an odd number, one node is left out. */
void pair_adjacent_nodes(const struct stage_analysis *analysis, struct round *round);

/* Pairs each node whose item in `modes`, indexed by node, is not RETEST_NONE with the available
 * peer that gives the most evidence about it. */
void pair_nodes_for_retest(const struct stage_analysis *analysis, const enum retest_mode *modes,
                           struct round *round);

/* Pairs all nodes, such that consecutive values of `rotation_index` form every pair once. */
void pair_round_robin(const struct stage_analysis *analysis, int rotation_index,
                      struct round *round);

/* Pairs nodes that have passed, are `distance` apart in the pairing order, and have not yet run
 * with each other. */
void add_untested_pairs(const struct stage_analysis *analysis, int distance, struct round *round);

/* Repeats each pair that has run once and failed, although both its nodes have passed. */
void repeat_failed_pairs(const struct stage_analysis *analysis, struct round *round);

/* Returns true if a node of the same hardware type, on the same switch as the node at `node_index`,
 * has passed in `analysis`. */
bool has_passed_switch_peer(const struct stage_analysis *analysis, int node_index);

/* Returns true if `result` is only slow, and exactly one of its failures was with a peer on its own
 * switch. That one may have been noise, and an uplink may explain the others. */
bool has_single_same_switch_slow_trial(const struct node_result *result);

/* Returns true if `result` has failed with enough reference peers to rule out a fault of theirs. */
bool has_enough_reference_peers(const struct node_result *result);
