/* The special cases of fault isolation in small jobs. The general rules compare a node with a
 * healthy majority, which a job of a few nodes may not have. */
#pragma once

#include "policy/analysis/retest_mode.h"
#include "policy/analysis/stage_analysis.h"

/* Returns true if `failing_count` of `node_count` nodes, tested in groups of `group_node_count`,
 * indicate a fault of the site: they are more than half, and the nodes form more than one group. */
bool is_site_wide_failure(int failing_count, int node_count, int group_node_count);

/* Returns true if the history shows that only one of two nodes has regressed, which their current
 * values cannot: one met its baseline after the other had begun to miss its own. `first` and
 * `second` are their baselines for the same step and rail; either may be null. */
bool is_regression_of_one_node(const struct baseline *first, const struct baseline *second);

/* Returns true if the first rounds of the stage give too few independent values to attribute a drop
 * below a baseline to one node. */
bool has_few_independent_values(const struct stage_analysis *analysis);

/* Returns true if the stage has three participants and no threshold applies. Its first two pairs
 * may then both contain the slow node and look equal, so the third pair must run too. */
bool needs_third_pair(const struct stage_analysis *analysis);

/* Returns true if the stage has three participants and its threshold is ignored. With one slow
 * node, only a single pair can then show that the threshold is attainable. */
bool depends_on_single_pair(const struct stage_analysis *analysis);

/* Returns whether all participants of a pair stage run again before the fault is attributed to the
 * site. In a small job, two faulty nodes, or one and a noisy trial, can make every pair of the
 * first rounds fail. */
enum retest_mode get_small_job_retest_mode(const struct stage_analysis *analysis);

/* The condition of RULE_THREE_NODE_JOB. Three nodes whose pairs all miss a threshold that one has
 * met before, by different amounts, are too few to identify the slow ones. Returns true if
 * `node_index` is such a node that the comparison with its peers has not flagged. If the amounts
 * are equal, it must also have an unresolved failure with a reference peer. The evidence against
 * the node is in `threshold_results`. */
bool is_three_node_job_suspect(const struct stage_analysis *analysis, int node_index);

/* Returns true if the suspect at `node_index` has failed only with one peer, and only that peer has
 * had the same failure in an earlier check. The peer alone is then flagged. */
bool is_explained_by_prior_peer_failure(const struct stage_analysis *analysis, int node_index);

/* The condition of RULE_SMALL_JOB_COLLECTIVE. Returns true if `failed_trial`, a collective, may
 * have failed because of any node of `check`: the job has one or two nodes, which have no peers to
 * be compared with, and the failure is hard or they have not been tested against a threshold. */
bool is_job_too_small_to_isolate(const struct check *check, const struct trial *failed_trial);
