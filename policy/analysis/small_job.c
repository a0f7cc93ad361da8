/* The special cases of fault isolation in small jobs. */
#include "policy/analysis/small_job.h"

enum {
    MAX_SMALL_JOB_NODE_COUNT = 7,
    /* The limits on rounds in which all nodes run again: when most failed only against their
     * baselines, and when most still fail without having missed a threshold. */
    MAX_BASELINE_REPEAT_ROUND_COUNT = 2 * MIN_SITE_FAULT_PAIR_ROUND_COUNT,
    MAX_HARD_FAILURE_REPEAT_ROUND_COUNT = MIN_SITE_FAULT_PAIR_ROUND_COUNT + 2,
    /* Up to this many nodes, the first MIN_SITE_FAULT_PAIR_ROUND_COUNT rounds cover every pair. */
    MAX_FULLY_PAIRED_NODE_COUNT = MIN_SITE_FAULT_PAIR_ROUND_COUNT + 1,
    /* With this many nodes, only one pair excludes a given node. */
    SINGLE_REFERENCE_PAIR_NODE_COUNT = 3,
    /* In an odd number of nodes up to this, the one that runs twice may determine most values. */
    MAX_DEPENDENT_VALUES_NODE_COUNT = 5,
    /* Up to this many nodes, a job is one node or one pair, with no other group to compare. */
    MAX_SINGLE_GROUP_NODE_COUNT = 2,
};

bool is_site_wide_failure(int failing_count, int node_count, int group_node_count)
{
    return node_count > group_node_count && 2 * failing_count > node_count;
}

static bool has_regressed_alone(const struct baseline *own, const struct baseline *other)
{
    return own->below_since_time > 0 && other->below_since_time == 0 &&
           other->last_met_time > own->below_since_time;
}

bool is_regression_of_one_node(const struct baseline *first, const struct baseline *second)
{
    return first && second &&
           (has_regressed_alone(first, second) || has_regressed_alone(second, first));
}

bool has_few_independent_values(const struct stage_analysis *analysis)
{
    int node_count = analysis->participant_count;
    if (!is_pair_stage(analysis))
        return node_count == 1;
    return node_count <= MAX_SINGLE_GROUP_NODE_COUNT ||
           (node_count % 2 == 1 && node_count <= MAX_DEPENDENT_VALUES_NODE_COUNT);
}

static bool has_trial_with_threshold(const struct check *check, enum stage stage)
{
    FOR_EACH_STAGE_TRIAL (trial_index, check, stage)
        if (check->trials[trial_index].has_threshold)
            return true;
    return false;
}

bool needs_third_pair(const struct stage_analysis *analysis)
{
    return analysis->participant_count == SINGLE_REFERENCE_PAIR_NODE_COUNT &&
           (analysis->ignore_threshold ||
            !has_trial_with_threshold(analysis->check, analysis->stage));
}

bool depends_on_single_pair(const struct stage_analysis *analysis)
{
    return analysis->ignore_threshold &&
           analysis->participant_count == SINGLE_REFERENCE_PAIR_NODE_COUNT;
}

/* Returns true if all trials of the stage's last MIN_SITE_FAULT_PAIR_ROUND_COUNT rounds passed. */
static bool have_recent_trials_passed(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    int round_count = 0, last_round_index = NO_INDEX;
    for (int trial_index = check->trial_count - 1; trial_index >= 0; trial_index--) {
        const struct trial *trial = &check->trials[trial_index];
        if (!is_trial_in_stage(check, trial, analysis->stage))
            continue;
        round_count += trial->round_index != last_round_index;
        last_round_index = trial->round_index;
        if (round_count <= MIN_SITE_FAULT_PAIR_ROUND_COUNT && !analysis->trial_passed[trial_index])
            return false;
    }
    return true;
}

static bool may_all_recover_after_delay(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (is_node_shared(&check->nodes[node_index]))
            return false;
    return !check->is_retest_job && analysis->best_below_threshold.is_threshold_attainable;
}

/* The nodes run again in series of MIN_SITE_FAULT_PAIR_ROUND_COUNT rounds, until their results are
 * stable. Where a delay is of no use, they get one more series without one. */
static enum retest_mode get_threshold_retest_mode(const struct stage_analysis *analysis,
                                                  int round_count)
{
    if (round_count % MIN_SITE_FAULT_PAIR_ROUND_COUNT != 0)
        return RETEST_IMMEDIATELY;
    bool is_first_repeat = round_count == MIN_SITE_FAULT_PAIR_ROUND_COUNT;
    if (!may_all_recover_after_delay(analysis))
        return is_first_repeat ? RETEST_IMMEDIATELY : RETEST_NONE;
    bool is_stable =
        have_recent_trials_passed(analysis) || has_node_with_status(analysis, NODE_STATUS_FAULTY);
    return is_first_repeat || !is_stable ? RETEST_AFTER_DELAY : RETEST_NONE;
}

enum retest_mode get_small_job_retest_mode(const struct stage_analysis *analysis)
{
    if (analysis->participant_count > MAX_SMALL_JOB_NODE_COUNT || !analysis->ignore_baselines)
        return RETEST_NONE;
    int round_count = count_stage_rounds(analysis->check, analysis->stage);
    if (analysis->ignore_threshold)
        return get_threshold_retest_mode(analysis, round_count);
    if (!analysis->most_nodes_fail)
        return round_count < MAX_BASELINE_REPEAT_ROUND_COUNT ? RETEST_IMMEDIATELY : RETEST_NONE;
    /* A hang takes long to repeat, so more rounds run only if some pairs are still untested. */
    bool has_untested_pairs = analysis->participant_count > MAX_FULLY_PAIRED_NODE_COUNT;
    return has_untested_pairs && round_count < MAX_HARD_FAILURE_REPEAT_ROUND_COUNT
               ? RETEST_IMMEDIATELY
               : RETEST_NONE;
}

static bool has_isolated_prior_failure(const struct stage_analysis *analysis, int node_index)
{
    const struct prior_results *prior = &analysis->check->nodes[node_index].prior;
    for (int i = 0; i < prior->failure_count; i++)
        if (prior->failures[i].stage == analysis->stage &&
            prior->failures[i].reference_peers.count > 0)
            return true;
    return false;
}

bool is_three_node_job_suspect(const struct stage_analysis *analysis, int node_index)
{
    return depends_on_single_pair(analysis) && is_pair_stage(analysis) &&
           !analysis->check->is_retest_job &&
           (has_node_with_status(analysis, NODE_STATUS_SUSPECT) ||
            has_isolated_prior_failure(analysis, node_index)) &&
           analysis->node_results[node_index].status < NODE_STATUS_SUSPECT &&
           analysis->threshold_results[node_index].status == NODE_STATUS_SUSPECT &&
           analysis->threshold_results[node_index].is_threshold_attainable &&
           !is_healthy_in_stage(analysis, node_index);
}

/* Returns the peer of all trials that `node_index` has failed, or NO_INDEX if there are several. */
static int find_only_failed_peer(const struct stage_analysis *analysis, int node_index)
{
    const struct check *check = analysis->check;
    int peer_index = get_trial_peer(
        check, &check->trials[analysis->node_results[node_index].trial_index], node_index);
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        int trial_index = analysis->trial_indexes[i];
        if (!analysis->trial_passed[trial_index] &&
            get_trial_peer(check, &check->trials[trial_index], node_index) != peer_index)
            return NO_INDEX;
    }
    return peer_index;
}

/* Returns true if an earlier check has flagged `node_index` for the same stage, GPU and type of
 * failure as this one, and the node has not passed since. */
static bool has_same_prior_failure(const struct stage_analysis *analysis, int node_index)
{
    const struct node *node = &analysis->check->nodes[node_index];
    const struct node_result *result = &analysis->node_results[node_index];
    bool is_only_slow = !is_hard_failure(&analysis->check->trials[result->trial_index]);
    for (int i = 0; i < node->prior.failure_count; i++) {
        const struct prior_failure *failure = &node->prior.failures[i];
        if (failure->stage == analysis->stage && failure->user_job_count > 0 &&
            failure->is_only_slow == is_only_slow &&
            (failure->slurm_gpu_index < 0 ||
             failure->slurm_gpu_index == node->gpus[result->rail_index].slurm_index))
            return true;
    }
    return false;
}

bool is_explained_by_prior_peer_failure(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    if (result->status != NODE_STATUS_SUSPECT || result->reference_peer_count > 0 ||
        result->is_threshold_never_met || has_same_prior_failure(analysis, node_index))
        return false;
    int peer_index = find_only_failed_peer(analysis, node_index);
    return peer_index != NO_INDEX &&
           analysis->node_results[peer_index].status >= NODE_STATUS_SUSPECT &&
           has_same_prior_failure(analysis, peer_index);
}

bool is_job_too_small_to_isolate(const struct check *check, const struct trial *failed_trial)
{
    if (check->node_count > MAX_SINGLE_GROUP_NODE_COUNT)
        return false;
    /* The stage that tests the links which the collective uses. */
    enum stage link_stage = check->node_count == 1 ? STAGE_NODE : STAGE_RAIL;
    return is_hard_failure(failed_trial) || !has_trial_with_threshold(check, link_stage);
}
