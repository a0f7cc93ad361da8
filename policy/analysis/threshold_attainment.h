/* Whether the nodes of a check have ever met a threshold. One that none has met may be too high. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Returns the highest value of each class at each step of `analysis`, on any rail, in this check or
 * in the history of a node. `analysis` must have its `best_values`. The result is for its
 * `attained_values`, and the caller frees it. */
double *compute_attained_values(const struct stage_analysis *analysis);

/* Returns true if `result`, that of `node_index`, has a `missed_threshold` that no node of the same
 * class has met, in this check or in its history. */
bool is_threshold_never_met(const struct stage_analysis *analysis, int node_index,
                            const struct node_result *result);

/* Returns true if `result`, that of `node_index`, has a `missed_threshold` that the node's own
 * history reaches. */
bool has_met_threshold_before(const struct stage_analysis *analysis, int node_index,
                              const struct node_result *result);

/* Returns true if `result`, that of `node_index`, has a `missed_threshold` that a node of the same
 * class has met, with a value that is higher than `result`'s by more than healthy nodes vary. The
 * threshold is then not what is wrong. */
bool is_threshold_attainable(const struct stage_analysis *analysis, int node_index,
                             const struct node_result *result);

/* Returns true if most participants miss a threshold that was never met, and their histories have
 * results of that test. Repeating it would then show nothing new. */
bool is_threshold_known_unattainable(const struct stage_analysis *analysis);

/* Returns true if the history of any node of `check` reaches the threshold that `trial`, a
 * completed collective, has missed by most. */
bool has_collective_met_threshold(const struct check *check, const struct trial *trial);
