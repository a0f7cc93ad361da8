/* Combines the analyses of the start, the inventories and all stages of a check. */
#include "policy/analysis/check_analysis.h"

#include <sys/param.h>

#include "policy/analysis/regression.h"
#include "policy/analysis/small_job.h"
#include "policy/analysis/stage_evaluation.h"
#include "policy/analysis/timeout_rules.h"

/* Published start times are 2 s in persistence mode, and 25 to 30 s without it. */
static constexpr double MIN_SLOW_START_SECONDS = 10;

symptom_set get_inventory_symptoms(const struct check_analysis *analysis, int node_index)
{
    symptom_set symptoms = symptom_set_union(analysis->check->nodes[node_index].symptoms,
                                             analysis->inventory_diffs[node_index].symptoms);
    if (analysis->start_records[node_index].start_seconds >= MIN_SLOW_START_SECONDS)
        symptom_set_add(&symptoms, SYMPTOM_SLOW_START);
    return symptoms;
}

/* A group's trials in one round are consecutive, and `first_trial` is that of rail 0. */
static bool have_all_rails_completed(const struct check *check, const struct trial *first_trial)
{
    int trial_count = get_group_trial_count(check, get_trial_round(check, first_trial)->stage,
                                            get_trial_group(check, first_trial));
    for (int rail_index = 0; rail_index < trial_count; rail_index++)
        if (first_trial[rail_index].outcome != OUTCOME_OK)
            return false;
    return true;
}

/* Returns true if `node_index` completed the round at `round_index` on all rails. */
static bool has_node_completed_round(const struct check *check, int round_index, int node_index)
{
    for (int trial_index = check->rounds[round_index].first_trial_index;
         trial_index < check->trial_count && check->trials[trial_index].round_index == round_index;
         trial_index++) {
        const struct trial *trial = &check->trials[trial_index];
        if (trial->rail_index == 0 && is_node_in_group(get_trial_group(check, trial), node_index) &&
            have_all_rails_completed(check, trial))
            return true;
    }
    return false;
}

symptom_set collect_node_symptoms(const struct check_analysis *analysis, int node_index)
{
    static const enum symptom symptom_by_disabled_feature[] = {
        [FEATURE_NVLS] = SYMPTOM_WORKS_WITHOUT_NVLS,
        [FEATURE_P2P] = SYMPTOM_WORKS_WITHOUT_P2P,
        [FEATURE_GDR] = SYMPTOM_WORKS_WITHOUT_GDR,
        [FEATURE_TUNING] = SYMPTOM_WORKS_WITH_RING_SIMPLE,
    };
    const struct check *check = analysis->check;
    symptom_set symptoms = get_inventory_symptoms(analysis, node_index);
    for (int round_index = 0; round_index < check->round_count; round_index++) {
        const struct round *round = &check->rounds[round_index];
        if (round->disabled_feature != FEATURE_NONE && round->stage != STAGE_START &&
            has_node_completed_round(check, round_index, node_index))
            symptom_set_add(&symptoms, symptom_by_disabled_feature[round->disabled_feature]);
    }
    return symptoms;
}

symptom_set get_outcome_symptoms(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_OK:
        return SYMPTOM_SET(SYMPTOM_SLOW);
    case OUTCOME_HANG:
        return SYMPTOM_SET(SYMPTOM_HARD_FAILURE, SYMPTOM_HANG);
    case OUTCOME_ERROR:
        return SYMPTOM_SET(SYMPTOM_HARD_FAILURE);
    case OUTCOME_WRONG_DATA:
        return SYMPTOM_SET(SYMPTOM_HARD_FAILURE, SYMPTOM_WRONG_DATA);
    case OUTCOME_INCONCLUSIVE:
        break;
    }
    return (symptom_set){};
}

symptom_set get_trial_symptoms(const struct check *check, const struct trial *trial)
{
    const struct stage_descriptor *stage = get_stage(get_trial_round(check, trial)->stage);
    symptom_set symptoms = get_outcome_symptoms(trial->outcome);
    bool is_intra_node =
        stage->evaluation != EVALUATION_START && get_trial_group(check, trial)->node_count == 1;
    if (is_intra_node)
        symptom_set_add(&symptoms, SYMPTOM_INTRA_NODE);
    /* A collective in a job of one node is located only by SYMPTOM_INTRA_NODE. */
    if (!is_intra_node || stage->scope != SCOPE_GROUP)
        symptom_set_add(&symptoms, stage->location_symptom);
    return symptoms;
}

const struct step *get_failed_step(const struct check *check, const struct trial *trial)
{
    const struct round *round = get_trial_round(check, trial);
    return &round->steps[MIN(trial->step_result_count, round->step_count - 1)];
}

static bool *find_inventory_faults(const struct check_analysis *analysis)
{
    int node_count = analysis->check->node_count;
    bool *has_fault = xcalloc((size_t)node_count, sizeof *has_fault);
    for (int node_index = 0; node_index < node_count; node_index++)
        has_fault[node_index] =
            find_node_failing_cause(get_inventory_symptoms(analysis, node_index)) != nullptr;
    return has_fault;
}

static void analyze_collective_stages(struct check_analysis *analysis)
{
    analysis->failed_collective_trial_index = NO_INDEX;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (get_stage(stage)->evaluation != EVALUATION_PER_GROUP)
            continue;
        analysis->collectives[stage] =
            analyze_collective_stage(analysis->check, stage, analysis->has_ended);
        if (analysis->failed_collective_trial_index == NO_INDEX)
            analysis->failed_collective_trial_index =
                analysis->collectives[stage].hard_failure_trial_index;
    }
}

/* Returns true if `node_index` is flagged in `analysis`, and would make its peers fail too. If most
 * nodes are slow, the limit is more likely to be wrong. */
static bool would_fail_peers(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    return result->status >= NODE_STATUS_SUSPECT &&
           (!analysis->most_nodes_fail || result->has_hard_failure ||
            has_own_evidence(analysis, node_index));
}

/* Returns true if `node_index` has failed an earlier test of itself, or of the link of `stage`. */
static bool has_failed_earlier_stage(const struct check_analysis *analysis, enum stage stage,
                                     int node_index)
{
    for (enum stage earlier_stage = 0; earlier_stage < stage; earlier_stage++) {
        const struct stage_analysis *earlier = get_stage_analysis(analysis, earlier_stage);
        enum stage_link link = get_stage(earlier_stage)->link;
        if (earlier && (link == LINK_NONE || link == get_stage(stage)->link) &&
            would_fail_peers(earlier, node_index))
            return true;
    }
    return false;
}

/* A flagged node decides the job's fate, so a supplementary stage would only delay the verdict. A
 * retest job still runs it, as its suspect may have failed there. */
static bool is_supplementary_stage_skipped(const struct check_analysis *analysis, enum stage stage)
{
    const struct check *check = analysis->check;
    if (check->is_retest_job || count_stage_rounds(check, stage) > 0)
        return false;
    for (enum stage earlier_stage = 0; earlier_stage < stage; earlier_stage++) {
        const struct stage_analysis *earlier = get_stage_analysis(analysis, earlier_stage);
        for (int node_index = 0; earlier && node_index < check->node_count; node_index++)
            if (would_fail_peers(earlier, node_index))
                return true;
    }
    return false;
}

/* A fault search in a job of one group would only repeat the collective that failed. */
static bool is_stage_required(const struct check_analysis *analysis, enum stage stage)
{
    const struct stage_descriptor *descriptor = get_stage(stage);
    int node_count = analysis->check->node_count;
    if (descriptor->is_fault_search)
        return analysis->failed_collective_trial_index != NO_INDEX &&
               node_count > descriptor->group_node_count;
    return node_count >= descriptor->group_node_count &&
           is_stage_scheduled(analysis->check, stage) &&
           !(get_stage(stage)->is_supplementary && is_supplementary_stage_skipped(analysis, stage));
}

static bool has_enough_gpus(const struct check *check, int node_index, enum stage stage)
{
    return check->nodes[node_index].gpu_count >= get_stage(stage)->min_gpu_count;
}

/* Returns, by node index, whether a node's workers allow it in `stage`. At the end of a check, that
 * includes a node that has lost them since its trials. The caller frees the array. */
static bool *select_started_nodes(const struct check_analysis *analysis, enum stage stage)
{
    const struct check *check = analysis->check;
    bool *is_selected = xcalloc((size_t)check->node_count, sizeof *is_selected);
    for (int node_index = 0; node_index < check->node_count; node_index++)
        is_selected[node_index] = are_workers_available(&analysis->start_records[node_index]);
    if (!analysis->has_ended)
        return is_selected;
    FOR_EACH_STAGE_TRIAL (trial_index, check, stage) {
        const struct trial *trial = &check->trials[trial_index];
        const struct group *group = get_trial_group(check, trial);
        for (int i = 0; trial->outcome != OUTCOME_INCONCLUSIVE && i < group->node_count; i++)
            is_selected[group->nodes[i]] |=
                analysis->start_records[group->nodes[i]].result < START_RESULT_SUSPECT;
    }
    return is_selected;
}

/* Searches outwards from `node_index`, as the nodes of a clique are usually adjacent. */
static bool has_possible_peer(const struct check *check, enum stage stage, int node_index,
                              const bool *is_participant)
{
    for (int distance = 1; distance < check->node_count; distance++)
        for (int i = node_index - distance; i <= node_index + distance; i += 2 * distance)
            if (i >= 0 && i < check->node_count && is_participant[i] &&
                can_nodes_pair(check, stage, node_index, i))
                return true;
    return false;
}

/* Returns, by node index, whether a node participates in `stage`. The caller frees the array. */
static bool *select_participants(const struct check_analysis *analysis, enum stage stage)
{
    const struct check *check = analysis->check;
    const struct stage_descriptor *descriptor = get_stage(stage);
    bool *is_participant = select_started_nodes(analysis, stage);
    for (int i = 0; i < check->node_count; i++)
        is_participant[i] = is_participant[i] && analysis->is_stage_required[stage] &&
                            !analysis->has_inventory_fault[i] && has_enough_gpus(check, i, stage) &&
                            (descriptor->link != LINK_NVLINK || *check->nodes[i].nvlink_clique) &&
                            !has_failed_earlier_stage(analysis, stage, i);
    for (int i = 0; descriptor->group_node_count == 2 && i < check->node_count; i++)
        is_participant[i] = is_participant[i] && has_possible_peer(check, stage, i, is_participant);
    return is_participant;
}

static void analyze_per_node_stages(struct check_analysis *analysis)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        analysis->is_stage_required[stage] = is_stage_required(analysis, stage);
        if (get_stage(stage)->evaluation != EVALUATION_PER_NODE)
            continue;
        AUTO_FREE bool *is_participant = select_participants(analysis, stage);
        analysis->stages[stage] = analyze_stage(analysis->check, stage, is_participant);
    }
}

symptom_set collect_start_symptoms(const struct check_analysis *analysis, int node_index)
{
    const struct check *check = analysis->check;
    const struct trial *trial = &check->trials[analysis->start_records[node_index].trial_index];
    symptom_set symptoms = symptom_set_union(get_inventory_symptoms(analysis, node_index),
                                             get_outcome_symptoms(trial->outcome));
    symptom_set_add(&symptoms, SYMPTOM_AT_START);
    return symptoms;
}

static void classify_failed_starts(struct check_analysis *analysis)
{
    const struct check *check = analysis->check;
    discard_interrupted_restarts(check, analysis->start_records);
    struct start_summary summary = summarize_starts(check, analysis->start_records);
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (analysis->start_records[node_index].failure_count > 0)
            apply_start_rules(check, &summary, node_index,
                              collect_start_symptoms(analysis, node_index),
                              &analysis->start_records[node_index]);
}

static void analyze_trials(struct check_analysis *analysis, const struct check *check,
                           bool has_ended)
{
    *analysis = (struct check_analysis){
        .check = check,
        .has_ended = has_ended,
        .start_records = collect_start_records(check),
        .inventory_diffs = compare_inventories(check),
    };
    if (has_ended)
        classify_failed_starts(analysis);
    analysis->has_inventory_fault = find_inventory_faults(analysis);
    analyze_collective_stages(analysis);
    analyze_per_node_stages(analysis);
}

void analyze_running_check(struct check_analysis *analysis, const struct check *check)
{
    analyze_trials(analysis, check, false);
}

void analyze_check(struct check_analysis *analysis, const struct check *check)
{
    analyze_trials(analysis, check, true);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (get_stage_analysis(analysis, stage))
            apply_timeout_rules(&analysis->stages[stage]);
}

void check_analysis_free(struct check_analysis *analysis)
{
    free(analysis->start_records);
    inventory_diffs_free(analysis->inventory_diffs, analysis->check->node_count);
    free(analysis->has_inventory_fault);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        stage_analysis_free(&analysis->stages[stage]);
        collective_analysis_free(&analysis->collectives[stage]);
    }
}

static bool is_stage_complete(const struct check_analysis *analysis, enum stage stage)
{
    const struct collective_analysis *collective = get_collective_analysis(analysis, stage);
    if (collective)
        return collective->is_complete || !analysis->is_stage_required[stage];
    const struct stage_analysis *per_node = get_stage_analysis(analysis, stage);
    return !per_node || get_stage(stage)->is_fault_search ||
           !(has_node_with_status(per_node, NODE_STATUS_UNTESTED) ||
             has_node_with_status(per_node, NODE_STATUS_FAILED_ONCE));
}

bool is_check_complete(const struct check_analysis *analysis)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (!is_stage_complete(analysis, stage))
            return false;
    return true;
}

static bool is_stage_result_acceptable(const struct check_analysis *analysis, enum stage stage,
                                       int node_index)
{
    const struct stage_analysis *per_node = get_stage_analysis(analysis, stage);
    if (!per_node)
        return true;
    if (get_stage(stage)->is_fault_search)
        return per_node->node_results[node_index].status <= NODE_STATUS_PASSED;
    return is_healthy_in_stage(per_node, node_index) ||
           !has_enough_gpus(analysis->check, node_index, stage) ||
           !analysis->is_stage_required[stage] ||
           (get_stage(stage)->is_supplementary &&
            per_node->node_results[node_index].status == NODE_STATUS_EXCLUDED);
}

bool is_node_healthy(const struct check_analysis *analysis, int node_index)
{
    if (analysis->start_records[node_index].failure_count > 0 ||
        analysis->has_inventory_fault[node_index])
        return false;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (!is_stage_result_acceptable(analysis, stage, node_index))
            return false;
    return true;
}

bool have_most_nodes_regressed(const struct check_analysis *analysis)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *per_node = get_stage_analysis(analysis, stage);
        if (per_node && is_regression_shared(per_node))
            return true;
    }
    return false;
}

bool does_baseline_predate_shared_regression(const struct check_analysis *analysis, int node_index)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const bool *predates_regression =
            analysis->stages[stage].baseline_limits.predates_shared_regression;
        if (predates_regression && predates_regression[node_index])
            return true;
    }
    return false;
}
