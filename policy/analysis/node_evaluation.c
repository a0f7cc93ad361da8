/* Collects the evidence from a node's failed trials, and derives the node's result in a stage. */
#include "policy/analysis/node_evaluation.h"

#include <sys/param.h>

#include "policy/analysis/stage_rules.h"
#include "policy/analysis/threshold_attainment.h"
#include "policy/analysis/trial_evaluation.h"

/* record_trial_peer() only distinguishes the first reference peer from any other. */
enum { MAX_COUNTED_REFERENCE_PEER_COUNT = 2 };

static void record_slow_trial(struct failure_evidence *evidence, int trial_index)
{
    const struct stage_analysis *analysis = evidence->analysis;
    const struct trial *trial = &analysis->check->trials[trial_index];
    struct node_result *result = &evidence->result;
    int step_index = analysis->slow_step_indexes[trial_index];
    const struct step_result *step_result = &trial->step_results[step_index];
    if (step_index == result->step_index && step_result->value < result->best_value)
        return;
    result->slow_trial_index = trial_index;
    result->step_index = step_index;
    result->best_value =
        get_best_value(analysis, evidence->node_index, trial->rail_index, step_index);
    result->missed_threshold = is_below_threshold(analysis, trial) ? step_result->threshold : 0;
    double baseline =
        result->missed_threshold > 0
            ? 0
            : get_applied_baseline(analysis, evidence->node_index, trial->rail_index, step_index);
    bool is_below_baseline = result->best_value < (1 - analysis->check->tolerance) * baseline;
    result->missed_baseline = is_below_baseline ? baseline : 0;
    if (!result->has_hard_failure)
        result->trial_index = trial_index;
}

static void record_hard_failure(struct failure_evidence *evidence, int trial_index)
{
    struct node_result *result = &evidence->result;
    evidence->hard_failure_count++;
    result->has_hard_failure = evidence->hard_failure_count >= MIN_HARD_FAILURE_COUNT;
    if (result->has_hard_failure || result->trial_index == NO_INDEX)
        result->trial_index = trial_index;
}

static void record_trial_peer(struct failure_evidence *evidence, const struct trial *trial)
{
    const struct check *check = evidence->analysis->check;
    int peer_index = get_trial_peer(check, trial, evidence->node_index);
    if (peer_index == NO_INDEX)
        return;
    /* A trial of whole nodes may use any of their NICs. */
    bool is_one_rail = get_stage(evidence->analysis->stage)->scope == SCOPE_RAIL;
    bool is_switch_peer = are_switch_peers(evidence->analysis, evidence->node_index, peer_index,
                                           is_one_rail ? trial->rail_index : ALL_RAILS);
    evidence->result.same_switch_failure_count += is_switch_peer;
    if (!is_reference_peer(evidence->analysis, trial, peer_index))
        return;
    if (evidence->reference_failure_count == 0) {
        evidence->first_reference_peer_index = peer_index;
        evidence->result.reference_peer_count = 1;
    } else if (peer_index != evidence->first_reference_peer_index) {
        evidence->result.reference_peer_count = MAX_COUNTED_REFERENCE_PEER_COUNT;
    }
    evidence->reference_failure_count++;
    evidence->reference_hard_failure_count += is_hard_failure(trial);
    evidence->same_switch_reference_failure_count += is_switch_peer;
}

static void record_failure(struct failure_evidence *evidence, int trial_index)
{
    const struct trial *trial = &evidence->analysis->check->trials[trial_index];
    evidence->result.failure_count++;
    if (is_hard_failure(trial))
        record_hard_failure(evidence, trial_index);
    else
        record_slow_trial(evidence, trial_index);
    record_trial_peer(evidence, trial);
}

/* Evaluates a rail on which the node has not passed, so that each conclusive trial is a failure. */
static struct node_result evaluate_unpassed_rail(const struct stage_analysis *analysis,
                                                 struct peer_statistics_cache *passed_peers,
                                                 int node_index, int rail_index)
{
    struct failure_evidence evidence = {
        .analysis = analysis,
        .node_index = node_index,
        .result = create_node_result(NODE_STATUS_UNTESTED, rail_index),
    };
    struct node_result *result = &evidence.result;
    bool has_trial = false;
    const int *offsets = analysis->trial_offsets;
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        const struct trial *trial = &analysis->check->trials[analysis->trial_indexes[i]];
        if (trial->rail_index != rail_index)
            continue;
        has_trial = true;
        if (trial->outcome != OUTCOME_INCONCLUSIVE)
            record_failure(&evidence, analysis->trial_indexes[i]);
    }
    /* Every group has a trial on rail 0. A higher rail has none if the peers have fewer GPUs. */
    if (!has_trial && rail_index > 0)
        result->status = NODE_STATUS_PASSED;
    if (result->failure_count == 0)
        return *result;

    if (!result->has_hard_failure && result->step_index != NO_INDEX) {
        const struct peer_statistics *peers =
            get_peer_statistics(passed_peers, node_index, rail_index, result->step_index);
        result->peer_median = peers->median;
        evidence.peer_margin = peers->margin;
    }
    result->is_threshold_never_met = is_threshold_never_met(analysis, node_index, result);
    result->is_threshold_attainable = is_threshold_attainable(analysis, node_index, result);
    result->has_met_threshold_before = has_met_threshold_before(analysis, node_index, result);
    apply_stage_rules(&evidence);
    return *result;
}

struct node_result evaluate_node(const struct stage_analysis *analysis,
                                 struct peer_statistics_cache *passed_peers, int node_index)
{
    int rail_count = MIN(analysis->rail_count, analysis->check->nodes[node_index].gpu_count);
    struct node_result worst =
        create_node_result(rail_count > 0 ? NODE_STATUS_PASSED : NODE_STATUS_EXCLUDED, 0);
    for (int rail_index = 0; rail_index < rail_count; rail_index++) {
        if (has_passed_on_rail(analysis, node_index, rail_index))
            continue;
        struct node_result result =
            evaluate_unpassed_rail(analysis, passed_peers, node_index, rail_index);
        if (result.status > worst.status ||
            (result.status == worst.status && result.best_value < worst.best_value))
            worst = result;
    }
    return worst;
}
