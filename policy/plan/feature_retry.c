/* Plans retries of hard failures, each with one NCCL feature disabled. */
#include "policy/plan/feature_retry.h"

/* NCCL does not use NVLS among fewer GPUs. */
enum { MIN_NVLS_GPU_COUNT = 3 };

struct feature_retry {
    enum stage stage;
    enum nccl_feature feature;
    /* Returns true if `feature` could have caused `failed_trial` on `node`. */
    bool (*is_possible_cause)(const struct node *node, symptom_set symptoms,
                              const struct trial *failed_trial);
};

static bool is_nvls_possible_cause(const struct node *node, symptom_set symptoms,
                                   const struct trial *failed_trial)
{
    return node->gpu_count >= MIN_NVLS_GPU_COUNT &&
           (failed_trial->outcome == OUTCOME_ERROR ||
            symptom_set_contains(symptoms, SYMPTOM_NVLS_IN_USE));
}

static bool is_p2p_possible_cause(const struct node *, symptom_set symptoms, const struct trial *)
{
    return !symptom_set_contains(symptoms, SYMPTOM_WORKS_WITHOUT_NVLS);
}

static bool is_gdr_possible_cause(const struct node *, symptom_set symptoms, const struct trial *)
{
    return symptom_set_contains(symptoms, SYMPTOM_GDR_IN_USE);
}

/* In the order in which they run. */
static const struct feature_retry feature_retries[] = {
    {STAGE_NODE, FEATURE_NVLS, is_nvls_possible_cause},
    {STAGE_NODE, FEATURE_P2P, is_p2p_possible_cause},
    {STAGE_RAIL, FEATURE_GDR, is_gdr_possible_cause},
};

/* Each feature gets one retry. A failed start of the workers without it counts as that retry. */
static bool was_retried_without(const struct check *check, enum nccl_feature feature)
{
    for (int i = 0; i < check->trial_count; i++) {
        const struct round *round = get_trial_round(check, &check->trials[i]);
        if (round->disabled_feature == feature &&
            (round->stage != STAGE_START || check->trials[i].outcome != OUTCOME_OK))
            return true;
    }
    return false;
}

void plan_tuning_retry(const struct check_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    if (analysis->failed_collective_trial_index == NO_INDEX ||
        was_retried_without(check, FEATURE_TUNING))
        return;
    const struct trial *failed_trial = &check->trials[analysis->failed_collective_trial_index];
    const struct group *group = get_trial_group(check, failed_trial);
    if (!symptom_set_contains(collect_node_symptoms(analysis, group->nodes[0]),
                              SYMPTOM_MIXED_MODELS))
        return;
    *round = (struct round){.stage = get_trial_round(check, failed_trial)->stage,
                            .disabled_feature = FEATURE_TUNING};
    round_add_group(round, group->nodes, group->node_count);
}

/* Repeats the failed trial of each node that `retry` could explain, with no node in two groups. */
static void plan_feature_retry(const struct check_analysis *analysis,
                               const struct feature_retry *retry, struct round *round)
{
    const struct check *check = analysis->check;
    const struct node_result *results = get_stage_analysis(analysis, retry->stage)->node_results;
    *round = (struct round){.stage = retry->stage, .disabled_feature = retry->feature};
    AUTO_FREE bool *is_in_round = xcalloc((size_t)check->node_count, sizeof *is_in_round);
    for (int i = 0; i < check->node_count; i++) {
        if (!results[i].has_hard_failure)
            continue;
        const struct trial *failed_trial = &check->trials[results[i].trial_index];
        const struct group *group = get_trial_group(check, failed_trial);
        int first_node_index = group->nodes[0],
            last_node_index = group->nodes[group->node_count - 1];
        if (is_in_round[first_node_index] || is_in_round[last_node_index] ||
            !retry->is_possible_cause(&check->nodes[i], collect_node_symptoms(analysis, i),
                                      failed_trial))
            continue;
        is_in_round[first_node_index] = is_in_round[last_node_index] = true;
        round_add_group(round, group->nodes, group->node_count);
    }
}

void plan_feature_retries(const struct check_analysis *analysis, struct round *round)
{
    for (size_t i = 0; i < COUNT_OF(feature_retries) && round->group_count == 0; i++)
        if (!was_retried_without(analysis->check, feature_retries[i].feature))
            plan_feature_retry(analysis, &feature_retries[i], round);
}
