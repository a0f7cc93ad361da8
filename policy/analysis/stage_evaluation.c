/* Builds the analysis of one stage.
 *
 * The nodes are evaluated against all limits first. If most of them fail, the limits are suspected
 * instead: the evaluation is repeated without baselines, and then without the threshold. A
 * threshold that the nodes' histories show to be unattainable is left out first. */
#include "policy/analysis/stage_evaluation.h"

#include <string.h>
#include <sys/param.h>

#include "policy/analysis/baseline_guards.h"
#include "policy/analysis/concurrent_rails.h"
#include "policy/analysis/node_evaluation.h"
#include "policy/analysis/small_job.h"
#include "policy/analysis/threshold_attainment.h"
#include "policy/analysis/trial_evaluation.h"

enum { MIN_SITE_FAULT_SINGLE_NODE_ROUND_COUNT = 2 };

/* The state that lasts only while the analysis is built. */
struct analysis_context {
    struct stage_analysis *analysis;
    const bool *is_participant;
    struct peer_statistics_cache all_peers;
    bool has_baseline_miss; /* a trial failed only because of a baseline */
};

/* Sorts the stage's trials by node, with a counting sort. */
static void index_trials_by_node(struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    /* The count of node n is kept at n + 2, so that its start is at n + 1 after the prefix sum, and
     * at n once its trials have been stored. */
    int *offsets = xcalloc((size_t)check->node_count + 2, sizeof *offsets);
    FOR_EACH_STAGE_TRIAL (trial_index, check, analysis->stage) {
        const struct group *group = get_trial_group(check, &check->trials[trial_index]);
        for (int i = 0; i < group->node_count; i++)
            offsets[group->nodes[i] + 2]++;
    }
    for (int i = 2; i < check->node_count + 2; i++)
        offsets[i] += offsets[i - 1];
    analysis->trial_indexes = xcalloc((size_t)offsets[check->node_count + 1], sizeof(int));
    FOR_EACH_STAGE_TRIAL (trial_index, check, analysis->stage) {
        const struct group *group = get_trial_group(check, &check->trials[trial_index]);
        for (int i = 0; i < group->node_count; i++)
            analysis->trial_indexes[offsets[group->nodes[i] + 1]++] = trial_index;
    }
    analysis->trial_offsets = offsets;
}

static void record_best_values(struct stage_analysis *analysis, int node_index)
{
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        const struct trial *trial = &analysis->check->trials[analysis->trial_indexes[i]];
        if (trial->outcome != OUTCOME_OK)
            continue;
        double *best_values =
            &analysis->best_values[get_step_offset(analysis, node_index, trial->rail_index, 0)];
        for (int step_index = 0; step_index < trial->step_result_count; step_index++)
            best_values[step_index] =
                MAX(best_values[step_index], trial->step_results[step_index].value);
    }
}

/* Sets `trial_passed` and `rail_passed`. One passed trial makes all its nodes pass on that rail. */
static void evaluate_trials(struct analysis_context *context)
{
    struct stage_analysis *analysis = context->analysis;
    const struct check *check = analysis->check;
    memset(analysis->rail_passed, 0,
           get_rail_offset(analysis, check->node_count, 0) * sizeof(bool));
    FOR_EACH_STAGE_TRIAL (trial_index, check, analysis->stage) {
        const struct trial *trial = &check->trials[trial_index];
        struct trial_evaluation evaluation = evaluate_trial(analysis, &context->all_peers, trial);
        context->has_baseline_miss |= evaluation.status == TRIAL_BELOW_BASELINE;
        analysis->trial_passed[trial_index] = evaluation.status == TRIAL_PASSED;
        if (evaluation.status != TRIAL_PASSED) {
            analysis->slow_step_indexes[trial_index] = evaluation.slow_step_index;
            continue;
        }
        const struct group *group = get_trial_group(check, trial);
        for (int i = 0; i < group->node_count; i++)
            analysis->rail_passed[get_rail_offset(analysis, group->nodes[i], trial->rail_index)] =
                true;
    }
}

static bool do_most_nodes_fail(const struct stage_analysis *analysis)
{
    int min_round_count = is_pair_stage(analysis) ? MIN_SITE_FAULT_PAIR_ROUND_COUNT
                                                  : MIN_SITE_FAULT_SINGLE_NODE_ROUND_COUNT;
    if (count_stage_rounds(analysis->check, analysis->stage) < min_round_count)
        return false;
    int failing_count = 0;
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++)
        failing_count += analysis->node_results[node_index].failure_count > 1 &&
                         !has_own_evidence(analysis, node_index);
    return is_site_wide_failure(failing_count, analysis->participant_count,
                                get_stage(analysis->stage)->group_node_count);
}

/* Computes all results with the limits that `ignore_baselines` and `ignore_threshold` leave. */
static void evaluate_stage(struct analysis_context *context)
{
    struct stage_analysis *analysis = context->analysis;
    evaluate_trials(context);
    CLEANUP(peer_statistics_cache_free)
    struct peer_statistics_cache passed_peers = {.analysis = analysis, .only_passed = true};
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++)
        analysis->node_results[node_index] =
            context->is_participant[node_index] ? evaluate_node(analysis, &passed_peers, node_index)
                                                : create_node_result(NODE_STATUS_EXCLUDED, 0);
    analysis->most_nodes_fail = do_most_nodes_fail(analysis);
}

/* Sets `best_below_threshold`, which shows by how much the threshold is too high. Returns false if
 * no node missed a threshold. */
static bool find_best_below_threshold(struct stage_analysis *analysis)
{
    struct node_result *best = &analysis->best_below_threshold;
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        const struct node_result *result = &analysis->node_results[node_index];
        if (result->missed_threshold > 0 && result->best_value > best->best_value)
            *best = *result;
    }
    best->trial_index = best->slow_trial_index;
    return best->missed_threshold > 0;
}

/* Evaluates the stage again without its threshold, if any node missed that. */
static void evaluate_without_threshold(struct analysis_context *context)
{
    struct stage_analysis *analysis = context->analysis;
    if (analysis->ignore_threshold || !find_best_below_threshold(analysis))
        return;
    analysis->ignore_threshold = true;
    analysis->threshold_results = xmemdup(
        analysis->node_results, (size_t)analysis->check->node_count * sizeof(struct node_result));
    evaluate_stage(context);
}

/* Returns an analysis that has its dimensions and zeroed arrays. */
static struct stage_analysis allocate_analysis(const struct check *check, enum stage stage,
                                               const bool *is_participant)
{
    struct stage_analysis analysis = {.check = check, .stage = stage, .rail_count = 1};
    bool is_per_gpu = is_per_gpu_scope(get_stage(stage)->scope);
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        analysis.participant_count += is_participant[node_index];
        if (is_per_gpu)
            analysis.rail_count = MAX(analysis.rail_count, check->nodes[node_index].gpu_count);
    }
    for (int round_index = 0; round_index < check->round_count; round_index++)
        if (check->rounds[round_index].stage == stage)
            analysis.step_count = MAX(analysis.step_count, check->rounds[round_index].step_count);
    analysis.node_results = xcalloc((size_t)check->node_count, sizeof(struct node_result));
    analysis.trial_passed = xcalloc((size_t)check->trial_count, sizeof(bool));
    analysis.slow_step_indexes = xcalloc((size_t)check->trial_count, sizeof(int));
    analysis.rail_passed = xcalloc(get_rail_offset(&analysis, check->node_count, 0), sizeof(bool));
    analysis.best_values =
        xcalloc(get_step_offset(&analysis, check->node_count, 0, 0), sizeof(double));
    return analysis;
}

struct stage_analysis analyze_stage(const struct check *check, enum stage stage,
                                    const bool *is_participant)
{
    struct stage_analysis analysis = allocate_analysis(check, stage, is_participant);
    index_trials_by_node(&analysis);
    for (int node_index = 0; node_index < check->node_count; node_index++)
        record_best_values(&analysis, node_index);
    analysis.attained_values = compute_attained_values(&analysis);
    analysis.solo_values = compute_solo_values(&analysis);
    analysis.baseline_limits =
        compute_baseline_limits(check, stage, analysis.rail_count, is_participant);

    struct analysis_context context = {&analysis, is_participant, {.analysis = &analysis}};
    evaluate_stage(&context);
    if (is_threshold_known_unattainable(&analysis))
        evaluate_without_threshold(&context);
    analysis.ignore_baselines = analysis.most_nodes_fail;
    if (analysis.most_nodes_fail && context.has_baseline_miss)
        evaluate_stage(&context);
    if (analysis.most_nodes_fail)
        evaluate_without_threshold(&context);
    peer_statistics_cache_free(&context.all_peers);
    return analysis;
}
