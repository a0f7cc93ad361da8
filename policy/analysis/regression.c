/* Distinguishes the regression of one node from a regression that its peers share. */
#include "policy/analysis/regression.h"

#include <math.h>
#include <sys/param.h>

#include "policy/analysis/small_job.h"

/* How many peers' baselines are read. A rail is measured in pairs, so a node that has often been
 * paired with a slow one has too low a baseline. Among this many peers, one is likely unaffected.
 */
enum { MAX_SAMPLED_PEER_COUNT = 8 };

/* The history of some peers that passed, since a node last met its baseline. */
struct peer_history {
    double max_baseline; /* their highest baseline at that time; 0 if unknown */
    /* Among those that have regressed since, the lowest ratio of the current value to the previous
     * baseline; 0 if none has. */
    double min_baseline_ratio;
    bool is_degrading; /* one of them repeatedly misses a baseline of any test */
};

static bool is_degrading(const struct node *node)
{
    for (int i = 0; i < node->baseline_count; i++)
        if (node->baselines[i].below_since_time > 0)
            return true;
    return false;
}

static void add_peer_baseline(struct peer_history *history, const struct baseline *baseline,
                              double since_time, double current_value)
{
    history->max_baseline = MAX(history->max_baseline, baseline->value);
    bool has_regressed =
        baseline->previous_value > 0 &&
        (baseline->is_regression_unconfirmed || baseline->shared_change_time > since_time);
    if (!has_regressed)
        return;
    history->max_baseline = MAX(history->max_baseline, baseline->previous_value);
    double baseline_ratio = current_value / baseline->previous_value;
    if (history->min_baseline_ratio == 0 || baseline_ratio < history->min_baseline_ratio)
        history->min_baseline_ratio = baseline_ratio;
}

/* `result` must have a `missed_baseline`. The sample is the peers that follow the node. */
static struct peer_history sample_peer_history(const struct stage_analysis *analysis,
                                               int node_index, const struct node_result *result)
{
    const struct check *check = analysis->check;
    const struct node *node = &check->nodes[node_index];
    const struct round *round = get_trial_round(check, &check->trials[result->slow_trial_index]);
    const struct step *step = &round->steps[result->step_index];
    int rail_index = result->rail_index, peer_count = 0;
    double last_met_time = find_baseline(node, step, rail_index)->last_met_time;
    struct peer_history history = {};
    for (int i = 1; i < check->node_count && peer_count < MAX_SAMPLED_PEER_COUNT; i++) {
        int peer_index = (node_index + i) % check->node_count;
        const struct node *peer = &check->nodes[peer_index];
        if (!has_passed_on_rail(analysis, peer_index, rail_index) ||
            peer->node_class != node->node_class)
            continue;
        const struct baseline *baseline = find_baseline(peer, step, rail_index);
        if (baseline)
            add_peer_baseline(&history, baseline, last_met_time,
                              get_best_value(analysis, peer_index, rail_index, result->step_index));
        history.is_degrading |= is_degrading(peer);
        peer_count++;
    }
    return history;
}

bool matches_peer_regression(const struct stage_analysis *analysis, int node_index,
                             const struct node_result *result)
{
    double tolerance = analysis->check->tolerance;
    if (result->missed_baseline <= 0 || result->peer_median <= 0)
        return false;
    /* The peers' baselines may be newer than the node's, so it must be well below them too. */
    if (result->best_value >= (1 - tolerance) * result->peer_median)
        return true;
    struct peer_history history = sample_peer_history(analysis, node_index, result);
    double baseline_ratio = result->best_value / result->missed_baseline;
    if (history.max_baseline > 0 &&
        !is_significant_drop(baseline_ratio, result->peer_median / history.max_baseline, tolerance))
        return true;
    return history.min_baseline_ratio > 0 &&
           !is_significant_drop(baseline_ratio, history.min_baseline_ratio, tolerance);
}

bool is_regression_possibly_shared(const struct stage_analysis *analysis, int node_index,
                                   const struct node_result *result)
{
    if (result->missed_baseline <= 0)
        return false;
    struct peer_history history = sample_peer_history(analysis, node_index, result);
    double peer_value = fmax(history.max_baseline, result->peer_median);
    return history.is_degrading ||
           is_significant_drop(result->missed_baseline, peer_value, analysis->check->tolerance);
}

/* Returns the node's lowest ratio of best value to baseline, or 0 if no rail and step has both. */
static double compute_min_baseline_ratio(const struct stage_analysis *analysis, int node_index)
{
    const struct baseline_limits *limits = &analysis->baseline_limits;
    double min_ratio = 0;
    for (int rail_index = 0; rail_index < analysis->rail_count; rail_index++)
        for (int i = 0; i < limits->steps.count; i++) {
            int step_index = limits->steps.step_indexes[i];
            double baseline = get_reference_baseline(limits, node_index, rail_index, step_index);
            if (baseline <= 0)
                continue;
            double ratio = get_best_value(analysis, node_index, rail_index, step_index) / baseline;
            if (ratio > 0 && (min_ratio == 0 || ratio < min_ratio))
                min_ratio = ratio;
        }
    return min_ratio;
}

bool is_regression_shared(const struct stage_analysis *analysis)
{
    if (!has_baseline_limits(&analysis->baseline_limits))
        return false;
    int compared_count = 0, regressed_count = 0;
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        double ratio = compute_min_baseline_ratio(analysis, node_index);
        if (ratio == 0)
            continue;
        enum node_status status = analysis->node_results[node_index].status;
        compared_count++;
        regressed_count += ratio < 1 - analysis->check->tolerance &&
                           (status == NODE_STATUS_PASSED || status == NODE_STATUS_MARGINAL);
    }
    return 2 * regressed_count > compared_count;
}

/* The node must have a trial in the stage. */
static bool is_first_peer_without_baseline(const struct stage_analysis *analysis, int node_index)
{
    int trial_index = analysis->trial_indexes[analysis->trial_offsets[node_index]];
    int peer_index =
        get_trial_peer(analysis->check, &analysis->check->trials[trial_index], node_index);
    return peer_index != NO_INDEX && get_enforced_baseline(&analysis->baseline_limits, peer_index,
                                                           0, analysis->step_count - 1) == 0;
}

bool needs_confirmation_round(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    /* Of an odd number of nodes, one has no peer until a second round. */
    int regular_round_count = is_pair_stage(analysis) ? 1 + analysis->participant_count % 2 : 1;
    if (!has_baseline_limits(&analysis->baseline_limits) ||
        count_stage_rounds(check, analysis->stage) > regular_round_count)
        return false;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        double ratio = compute_min_baseline_ratio(analysis, node_index);
        if (ratio > 0 && is_significant_drop(ratio, 1, check->tolerance) &&
            (has_few_independent_values(analysis) ||
             is_first_peer_without_baseline(analysis, node_index)))
            return true;
    }
    return false;
}

double get_trial_baseline(const struct stage_analysis *analysis, const struct trial *trial,
                          int step_index)
{
    const struct baseline_limits *limits = &analysis->baseline_limits;
    if (!has_baseline_limits(limits) || !is_trial_in_stage(analysis->check, trial, analysis->stage))
        return 0;
    const struct group *group = get_trial_group(analysis->check, trial);
    double min_baseline = 0;
    for (int i = 0; i < group->node_count; i++) {
        double baseline =
            get_reference_baseline(limits, group->nodes[i], trial->rail_index, step_index);
        if (baseline > 0 && (min_baseline == 0 || baseline < min_baseline))
            min_baseline = baseline;
    }
    return min_baseline;
}
