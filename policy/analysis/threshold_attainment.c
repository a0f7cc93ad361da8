/* Whether the nodes of a check have ever met a threshold. */
#include "policy/analysis/threshold_attainment.h"

#include <math.h>

#include "policy/analysis/small_job.h"

/* The highest of many results is further above a healthy one than their median is. */
static constexpr double BEST_VALUE_MARGIN_FACTOR = 4.0 / 3;

static size_t get_attained_offset(const struct stage_analysis *analysis, int node_index,
                                  int step_index)
{
    size_t node_class = (size_t)analysis->check->nodes[node_index].node_class;
    return node_class * (size_t)analysis->step_count + (size_t)step_index;
}

double *compute_attained_values(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    double *values =
        xcalloc((size_t)check->node_count * (size_t)analysis->step_count, sizeof *values);
    int trial_index = find_next_stage_trial(check, analysis->stage, 0);
    if (trial_index == check->trial_count)
        return values;
    const struct round *round = get_trial_round(check, &check->trials[trial_index]);
    for (int node_index = 0; node_index < check->node_count; node_index++)
        for (int step_index = 0; step_index < round->step_count; step_index++) {
            const struct step *step = &round->steps[step_index];
            double *value = &values[get_attained_offset(analysis, node_index, step_index)];
            *value = fmax(*value, get_prior_best_value(&check->nodes[node_index].prior, step->test,
                                                       step->bytes));
            for (int rail_index = 0; rail_index < analysis->rail_count; rail_index++)
                *value = fmax(*value, get_best_value(analysis, node_index, rail_index, step_index));
        }
    return values;
}

bool is_threshold_never_met(const struct stage_analysis *analysis, int node_index,
                            const struct node_result *result)
{
    return result->missed_threshold > 0 &&
           analysis->attained_values[get_attained_offset(
               analysis, node_index, result->step_index)] < result->missed_threshold;
}

/* Returns the best value in the history of `node_index` for the step at which `result` missed a
 * threshold. Returns 0 if there is none, or if it missed no threshold. */
static double get_prior_value(const struct stage_analysis *analysis, int node_index,
                              const struct node_result *result)
{
    const struct check *check = analysis->check;
    if (result->missed_threshold == 0)
        return 0;
    const struct round *round = get_trial_round(check, &check->trials[result->slow_trial_index]);
    const struct step *step = &round->steps[result->step_index];
    return get_prior_best_value(&check->nodes[node_index].prior, step->test, step->bytes);
}

bool has_met_threshold_before(const struct stage_analysis *analysis, int node_index,
                              const struct node_result *result)
{
    return result->missed_threshold > 0 &&
           get_prior_value(analysis, node_index, result) >= result->missed_threshold;
}

bool is_threshold_attainable(const struct stage_analysis *analysis, int node_index,
                             const struct node_result *result)
{
    if (result->missed_threshold == 0 || result->is_threshold_never_met)
        return false;
    double attained_value =
        analysis->attained_values[get_attained_offset(analysis, node_index, result->step_index)];
    double margin = BEST_VALUE_MARGIN_FACTOR * get_min_peer_margin(analysis);
    return result->best_value < (1 - margin) * attained_value;
}

bool is_threshold_known_unattainable(const struct stage_analysis *analysis)
{
    int missing_count = 0;
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        const struct node_result *result = &analysis->node_results[node_index];
        missing_count +=
            result->is_threshold_never_met && get_prior_value(analysis, node_index, result) > 0;
    }
    return is_site_wide_failure(missing_count, analysis->participant_count,
                                get_stage(analysis->stage)->group_node_count);
}

bool has_collective_met_threshold(const struct check *check, const struct trial *trial)
{
    const struct step *step = &get_trial_round(check, trial)->steps[trial->worst_step_index];
    double threshold = trial->step_results[trial->worst_step_index].threshold;
    /* The allreduce of one node is the operation of the intra-node test. */
    enum test test =
        check->node_count == 1 && step->test == TEST_ALLREDUCE ? TEST_NODE : step->test;
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (get_prior_best_value(&check->nodes[node_index].prior, test, step->bytes) >= threshold)
            return true;
    return false;
}
