/* What is normal when all rails of a pair run at the same time. */
#include "policy/analysis/concurrent_rails.h"

#include <math.h>

#include "policy/analysis/collective_analysis.h"
#include "policy/analysis/threshold_attainment.h"
#include "policy/analysis/uplink_analysis.h"

double *compute_solo_values(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    if (!loads_all_nics(analysis->stage) || analysis->step_count == 0)
        return nullptr;
    double *values = xcalloc(get_rail_offset(analysis, check->node_count, 0), sizeof *values);
    FOR_EACH_STAGE_TRIAL (trial_index, check, STAGE_RAIL) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->outcome != OUTCOME_OK || trial->step_result_count == 0)
            continue;
        const struct group *group = get_trial_group(check, trial);
        for (int i = 0; i < group->node_count; i++) {
            double *value = &values[get_rail_offset(analysis, group->nodes[i], trial->rail_index)];
            *value = fmax(*value, trial->step_results[trial->step_result_count - 1].value);
        }
    }
    return values;
}

/* Returns the sum of the values at `step_index` of `trial` and of the trials of its pair and round
 * whose rails may share a link with it on `node`. Rails do not divide a link equally. */
static double sum_link_values(const struct stage_analysis *analysis, const struct trial *trial,
                              const struct node *node, int step_index)
{
    const struct check *check = analysis->check;
    /* A group's trials in one round are consecutive, in the order of their rails. */
    const struct trial *rail_trials = trial - trial->rail_index;
    int rail_count = get_group_trial_count(check, analysis->stage, get_trial_group(check, trial));
    double sum = 0;
    for (int rail_index = 0; rail_index < rail_count; rail_index++)
        if (step_index < rail_trials[rail_index].step_result_count &&
            (rail_index == trial->rail_index ||
             rails_may_share_link(node, trial->rail_index, rail_index)))
            sum += rail_trials[rail_index].step_results[step_index].value;
    return sum;
}

bool is_link_fully_used(const struct stage_analysis *analysis, const struct trial *trial,
                        int step_index)
{
    if (!analysis->solo_values)
        return false;
    const struct group *group = get_trial_group(analysis->check, trial);
    double solo_value = INFINITY, link_value = 0;
    for (int i = 0; i < group->node_count; i++) {
        int node_index = group->nodes[i];
        size_t offset = get_rail_offset(analysis, node_index, trial->rail_index);
        solo_value = fmin(solo_value, analysis->solo_values[offset]);
        link_value =
            fmax(link_value,
                 sum_link_values(analysis, trial, &analysis->check->nodes[node_index], step_index));
    }
    return link_value >= (1 - get_min_peer_margin(analysis)) * solo_value;
}

/* Returns true if a pair on two switches has passed on the rail of `result`, and was clearly
 * faster. */
static bool has_faster_crossing(const struct stage_analysis *analysis,
                                const struct node_result *result)
{
    const struct check *check = analysis->check;
    FOR_EACH_STAGE_TRIAL (trial_index, check, analysis->stage) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->rail_index == result->rail_index && analysis->trial_passed[trial_index] &&
            result->step_index < trial->step_result_count && is_crossing(check, trial) &&
            result->best_value <
                (1 - get_min_peer_margin(analysis)) * trial->step_results[result->step_index].value)
            return true;
    }
    return false;
}

bool may_slow_collective(const struct stage_analysis *analysis, int node_index,
                         const struct node_result *result)
{
    const struct check *check = analysis->check;
    if (get_switch_id(&check->nodes[node_index].topology, result->rail_index) != UNKNOWN_SWITCH)
        return false;
    CLEANUP(collective_analysis_free)
    struct collective_analysis world = analyze_collective_stage(check, STAGE_WORLD, false);
    return world.slow_trial_index != NO_INDEX &&
           has_collective_met_threshold(check, &check->trials[world.slow_trial_index]);
}

/* Returns true if an earlier check has flagged `node_index` in the stage, and it has not passed
 * since. */
static bool has_failed_before(const struct stage_analysis *analysis, int node_index)
{
    const struct prior_results *prior = &analysis->check->nodes[node_index].prior;
    for (int i = 0; i < prior->failure_count; i++)
        if (prior->failures[i].stage == analysis->stage && prior->failures[i].check_count > 0)
            return true;
    return false;
}

bool may_be_limited_by_uplink_load(const struct stage_analysis *analysis, int node_index,
                                   const struct node_result *result)
{
    if (!analysis->solo_values || result->has_hard_failure || result->step_index == NO_INDEX ||
        result->same_switch_failure_count > 0)
        return false;
    /* Congestion can slow a collective once, but hardly in two checks of the same node. */
    bool is_repeat = analysis->check->is_retest_job || has_failed_before(analysis, node_index);
    return !has_faster_crossing(analysis, result) &&
           !(is_repeat && may_slow_collective(analysis, node_index, result));
}
