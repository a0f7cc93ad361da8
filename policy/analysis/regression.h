/* Distinguishes the regression of one node, a drop below its baseline, from a regression that its
 * peers share, such as one after a change to the fabric. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Returns true if `result`, that of `node_index`, misses a baseline, but the node has lost little
 * more than its peers. A node that was always slower must not fail for a change that all share. */
bool matches_peer_regression(const struct stage_analysis *analysis, int node_index,
                             const struct node_result *result);

/* Returns true if `result`, that of `node_index`, misses a baseline, and either the node was always
 * well below its peers or they are degrading too. Its distance from them then does not prove that
 * the regression is its own. */
bool is_regression_possibly_shared(const struct stage_analysis *analysis, int node_index,
                                   const struct node_result *result);

/* Returns true if more than half of the nodes that have baselines are below them by more than the
 * tolerance, without being flagged. */
bool is_regression_shared(const struct stage_analysis *analysis);

/* Returns true if a node is significantly below its baseline after the stage's regular rounds, and
 * one more round may show which node causes that. */
bool needs_confirmation_round(const struct stage_analysis *analysis);

/* Returns the lowest baseline among the nodes of `trial` at `step_index`. Returns 0 if they have
 * none there, or if `trial` does not belong to the stage of `analysis`. */
double get_trial_baseline(const struct stage_analysis *analysis, const struct trial *trial,
                          int step_index);
