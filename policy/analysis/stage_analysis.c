/* Queries on the analysis of one stage. */
#include "policy/analysis/stage_analysis.h"

#include <sys/param.h>

#include "policy/model/topology.h"

void stage_analysis_free(struct stage_analysis *analysis)
{
    baseline_limits_free(&analysis->baseline_limits);
    free(analysis->node_results);
    free(analysis->threshold_results);
    free(analysis->best_values);
    free(analysis->attained_values);
    free(analysis->solo_values);
    free(analysis->rail_passed);
    free(analysis->trial_passed);
    free(analysis->slow_step_indexes);
    free(analysis->trial_indexes);
    free(analysis->trial_offsets);
}

bool has_node_with_status(const struct stage_analysis *analysis, enum node_status status)
{
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++)
        if (analysis->node_results[node_index].status == status)
            return true;
    return false;
}

bool is_reference_peer(const struct stage_analysis *analysis, const struct trial *trial,
                       int peer_index)
{
    if (trial->outcome == OUTCOME_INCONCLUSIVE ||
        !has_passed_on_rail(analysis, peer_index, trial->rail_index))
        return false;
    if (is_hard_failure(trial))
        return true;
    int step_index = analysis->slow_step_indexes[trial - analysis->check->trials];
    double peer_value = get_best_value(analysis, peer_index, trial->rail_index, step_index);
    return trial->step_results[step_index].value < (1 - get_min_peer_margin(analysis)) * peer_value;
}

static bool has_trial_near_threshold(const struct stage_analysis *analysis, int node_index,
                                     int rail_index)
{
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        const struct trial *trial = &analysis->check->trials[analysis->trial_indexes[i]];
        if (trial->rail_index == rail_index && trial->outcome == OUTCOME_OK &&
            get_trial_threshold_ratio(trial) >= 1 - get_min_peer_margin(analysis))
            return true;
    }
    return false;
}

bool is_healthy_in_stage(const struct stage_analysis *analysis, int node_index)
{
    int rail_count = MIN(analysis->rail_count, analysis->check->nodes[node_index].gpu_count);
    for (int rail_index = 0; analysis->ignore_threshold && rail_index < rail_count; rail_index++)
        if (!has_trial_near_threshold(analysis, node_index, rail_index))
            return false;
    enum node_status status = analysis->node_results[node_index].status;
    return status == NODE_STATUS_PASSED || status == NODE_STATUS_MARGINAL;
}

bool has_own_evidence(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    if (!result->has_hard_failure && !result->has_met_threshold_before)
        return false;
    /* A single node needs no other peer, only more trials, to become faulty. */
    bool lacks_only_trials =
        !is_pair_stage(analysis) && result->rule == RULE_TOO_FEW_TRIALS && result->peer_median > 0;
    return result->status == NODE_STATUS_FAULTY || lacks_only_trials;
}

struct pair_history get_pair_history(const struct stage_analysis *analysis, int node_index,
                                     int peer_index)
{
    struct pair_history history = {};
    int last_round_index = NO_INDEX, last_failed_round_index = NO_INDEX;
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        int trial_index = analysis->trial_indexes[i];
        const struct trial *trial = &analysis->check->trials[trial_index];
        if (trial->outcome == OUTCOME_INCONCLUSIVE ||
            get_trial_peer(analysis->check, trial, node_index) != peer_index)
            continue;
        history.round_count += trial->round_index != last_round_index;
        last_round_index = trial->round_index;
        if (analysis->trial_passed[trial_index])
            continue;
        history.failed_round_count += trial->round_index != last_failed_round_index;
        last_failed_round_index = trial->round_index;
    }
    return history;
}

bool are_switch_peers(const struct stage_analysis *analysis, int node_index, int peer_index,
                      int rail_index)
{
    const struct node *nodes = analysis->check->nodes;
    const struct node *node = &nodes[node_index], *peer = &nodes[peer_index];
    if (node->node_class != peer->node_class)
        return false;
    if (get_stage(analysis->stage)->link == LINK_NVLINK)
        return nodes_share_nvlink_clique(node, peer);
    return nics_share_switch(&node->topology, rail_index, &peer->topology, rail_index);
}

bool may_recover_after_delay(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    bool may_threshold_be_too_high =
        result->missed_threshold > 0 && !result->is_threshold_attainable;
    return !result->has_hard_failure && !may_threshold_be_too_high &&
           result->rule != RULE_UPLINK_LOAD && !is_node_shared(&analysis->check->nodes[node_index]);
}

int get_trial_peer(const struct check *check, const struct trial *trial, int node_index)
{
    const struct group *group = get_trial_group(check, trial);
    if (group->node_count == 1)
        return NO_INDEX;
    return group->nodes[0] == node_index ? group->nodes[1] : group->nodes[0];
}
