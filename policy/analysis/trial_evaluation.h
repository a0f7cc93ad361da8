/* Compares one trial with its limits: the threshold, the baselines and the median of peers. */
#pragma once

#include "policy/analysis/peer_statistics.h"

enum trial_status {
    TRIAL_PASSED,
    TRIAL_BELOW_BASELINE, /* it completed and missed no threshold */
    TRIAL_NOT_PASSED,     /* for any other reason, an inconclusive outcome included */
};

struct trial_evaluation {
    enum trial_status status;
    /* For a completed trial that did not pass: the step that is furthest below its threshold, or
     * else the first compared step that is below a baseline or the peers. */
    int slow_step_index;
};

/* Evaluates `trial`, which belongs to the stage of `analysis`. A trial without a threshold is
 * compared with the median from `all_peers`, a cache without `only_passed`. */
struct trial_evaluation evaluate_trial(const struct stage_analysis *analysis,
                                       struct peer_statistics_cache *all_peers,
                                       const struct trial *trial);

/* Returns true if a step of `trial` is below its threshold, and `analysis` does not ignore it. */
bool is_below_threshold(const struct stage_analysis *analysis, const struct trial *trial);

/* Returns the baseline that `node_index` must meet on `rail_index` at `step_index`, or 0 if it has
 * none or `analysis` ignores baselines. */
double get_applied_baseline(const struct stage_analysis *analysis, int node_index, int rail_index,
                            int step_index);
