/* Compares one trial with its limits: the threshold, the baselines and the median of peers. */
#include "policy/analysis/trial_evaluation.h"

#include "policy/analysis/concurrent_rails.h"

bool is_below_threshold(const struct stage_analysis *analysis, const struct trial *trial)
{
    return !analysis->ignore_threshold && trial->worst_step_index != NO_INDEX;
}

double get_applied_baseline(const struct stage_analysis *analysis, int node_index, int rail_index,
                            int step_index)
{
    if (analysis->ignore_baselines)
        return 0;
    return get_enforced_baseline(&analysis->baseline_limits, node_index, rail_index, step_index);
}

/* A pair is as fast as its slower node. A node's baseline therefore applies only if its peer is
 * known to be as fast, from its baseline or from this check. A single node is its own peer. */
static bool is_below_baseline(const struct stage_analysis *analysis, const struct trial *trial,
                              int step_index)
{
    if (!has_baseline_limits(&analysis->baseline_limits))
        return false;
    const struct group *group = get_trial_group(analysis->check, trial);
    int rail_index = trial->rail_index;
    double value = trial->step_results[step_index].value,
           min_ratio = 1 - analysis->check->tolerance;
    for (int i = 0; i < group->node_count; i++) {
        int node_index = group->nodes[i], peer_index = group->nodes[group->node_count - 1 - i];
        if (value <
                min_ratio * get_applied_baseline(analysis, node_index, rail_index, step_index) &&
            (value <
                 min_ratio * get_applied_baseline(analysis, peer_index, rail_index, step_index) ||
             value < min_ratio * get_best_value(analysis, peer_index, rail_index, step_index)))
            return true;
    }
    return false;
}

/* Returns true if `trial` has a threshold for the test of `step_index`, at any size. */
static bool has_test_threshold(const struct check *check, const struct trial *trial, int step_index)
{
    const struct step *steps = get_trial_round(check, trial)->steps;
    for (int i = step_index; i >= 0 && steps[i].test == steps[step_index].test; i--)
        if (trial->step_results[i].threshold > 0)
            return true;
    return false;
}

/* The median is the limit only of a test without a threshold. A pair of two classes has none. */
static bool is_below_peer_median(const struct stage_analysis *analysis,
                                 struct peer_statistics_cache *all_peers, const struct trial *trial,
                                 int step_index)
{
    const struct check *check = analysis->check;
    if (!analysis->ignore_threshold && has_test_threshold(check, trial, step_index))
        return false;
    const struct group *group = get_trial_group(check, trial);
    int first_index = group->nodes[0], last_index = group->nodes[group->node_count - 1];
    if (check->nodes[first_index].node_class != check->nodes[last_index].node_class)
        return false;
    double median =
        get_peer_statistics(all_peers, first_index, trial->rail_index, step_index)->median;
    return trial->step_results[step_index].value < (1 - check->tolerance) * median &&
           !is_link_fully_used(analysis, trial, step_index);
}

struct trial_evaluation evaluate_trial(const struct stage_analysis *analysis,
                                       struct peer_statistics_cache *all_peers,
                                       const struct trial *trial)
{
    if (trial->outcome != OUTCOME_OK)
        return (struct trial_evaluation){TRIAL_NOT_PASSED};
    if (is_below_threshold(analysis, trial))
        return (struct trial_evaluation){TRIAL_NOT_PASSED, trial->worst_step_index};
    /* A fault search has no compared steps, as it looks only for hard failures. */
    const struct compared_steps *steps = &analysis->baseline_limits.steps;
    for (int i = 0; i < steps->count && steps->step_indexes[i] < trial->step_result_count; i++) {
        int step_index = steps->step_indexes[i];
        if (is_below_baseline(analysis, trial, step_index))
            return (struct trial_evaluation){TRIAL_BELOW_BASELINE, step_index};
        if (is_below_peer_median(analysis, all_peers, trial, step_index))
            return (struct trial_evaluation){TRIAL_NOT_PASSED, step_index};
    }
    return (struct trial_evaluation){TRIAL_PASSED};
}
