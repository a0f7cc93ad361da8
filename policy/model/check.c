/* Construction of a check, and the comparison of each new result with its threshold. */
#include "policy/model/check.h"

#include <sys/param.h>

const char *const outcome_names[] = {"complete", "hang", "error", "wrong-values", "void", nullptr};
const char *const feature_names[] = {"none", "nvls", "p2p", "gdr", "tuning", nullptr};

struct node *check_add_node(struct check *check, const char *name, int switch_id, int gpu_count)
{
    struct node *node = PUSH(check->nodes, check->node_count);
    *node = create_node(name, switch_id, gpu_count);
    return node;
}

void check_classify_nodes(struct check *check)
{
    AUTO_FREE int *classes = nullptr;
    int class_count = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        struct node *node = &check->nodes[node_index];
        int i = 0;
        while (i < class_count && !have_same_hardware(&check->nodes[classes[i]], node))
            i++;
        if (i == class_count)
            *PUSH(classes, class_count) = node_index;
        node->node_class = classes[i];
    }
}

struct round *check_add_round(struct check *check, const struct round *round)
{
    struct round *added_round = PUSH(check->rounds, check->round_count);
    *added_round = *round;
    added_round->first_trial_index = check->trial_count;
    return added_round;
}

struct trial *check_add_trial(struct check *check, int group_index, int rail_index)
{
    struct trial *trial = PUSH(check->trials, check->trial_count);
    *trial = (struct trial){
        .round_index = check->round_count - 1,
        .group_index = group_index,
        .rail_index = rail_index,
        .worst_step_index = NO_INDEX,
        .reporter_node_index = NO_INDEX,
        .reporter_local_gpu_index = NO_INDEX,
    };
    return trial;
}

void check_free(struct check *check)
{
    for (int i = 0; i < check->node_count; i++)
        node_free(&check->nodes[i]);
    for (int i = 0; i < check->round_count; i++)
        round_free(&check->rounds[i]);
    for (int i = 0; i < check->trial_count; i++) {
        free(check->trials[i].step_results);
        free(check->trials[i].detail);
    }
    free(check->nodes);
    free(check->rounds);
    free(check->trials);
    threshold_list_free(&check->thresholds);
    switch_table_free(&check->switches);
}

void round_add_group(struct round *round, const int *nodes, int node_count)
{
    *PUSH(round->groups, round->group_count) =
        (struct group){xmemdup(nodes, (size_t)node_count * sizeof *nodes), node_count};
}

void round_free(struct round *round)
{
    for (int i = 0; i < round->group_count; i++)
        free(round->groups[i].nodes);
    free(round->groups);
    free(round->steps);
    *round = (struct round){};
}

struct threshold_target get_threshold_target(const struct check *check, int node_index,
                                             enum test test, int group_node_count)
{
    const struct node *node = &check->nodes[node_index];
    /* NodeCount= is the size of the group for a collective, and of the job for other tests. */
    bool is_per_node = is_per_node_scope(get_test_scope(test));
    return (struct threshold_target){
        .node_count = is_per_node ? check->node_count : group_node_count,
        .gpu_count = node->gpu_count,
        .has_all_gpus = node->has_all_gpus,
        .gpu_model = node->gpu_model,
    };
}

/* A group runs at the speed of its slowest hardware type, so the lowest threshold applies. */
static double find_group_threshold(const struct check *check, const struct group *group,
                                   const struct step *step)
{
    double lowest_value = 0;
    for (int i = 0; i < group->node_count; i++) {
        int node_index = group->nodes[i];
        if (i > 0 &&
            check->nodes[node_index].node_class == check->nodes[group->nodes[i - 1]].node_class)
            continue;
        struct threshold_target target =
            get_threshold_target(check, node_index, step->test, group->node_count);
        double value = find_threshold_value(&check->thresholds, step->test, step->bytes, &target);
        lowest_value = i == 0 ? value : MIN(lowest_value, value);
    }
    return lowest_value;
}

static bool do_thresholds_apply(const struct check *check, const struct round *round,
                                const struct group *group)
{
    const struct stage_descriptor *stage = get_stage(round->stage);
    if (stage->is_fault_search || round->disabled_feature != FEATURE_NONE)
        return false;
    /* A collective of one rank transfers nothing. */
    return stage->scope == SCOPE_GPU || get_group_rank_count(check, round->stage, group) > 1;
}

void trial_add_step_result(const struct check *check, struct trial *trial, double value)
{
    const struct round *round = get_trial_round(check, trial);
    const struct group *group = get_trial_group(check, trial);
    double threshold = 0;
    if (do_thresholds_apply(check, round, group))
        threshold = find_group_threshold(check, group, &round->steps[trial->step_result_count]);
    trial->has_threshold |= threshold > 0;
    if (threshold > 0 && value / threshold < get_trial_threshold_ratio(trial))
        trial->worst_step_index = trial->step_result_count;
    *PUSH(trial->step_results, trial->step_result_count) = (struct step_result){value, threshold};
}

void trial_keep_threshold_miss(struct trial *trial)
{
    if (trial->is_timed_out && trial->outcome == OUTCOME_INCONCLUSIVE &&
        trial->worst_step_index != NO_INDEX)
        trial->outcome = OUTCOME_OK;
}

bool is_node_in_group(const struct group *group, int node_index)
{
    for (int i = 0; i < group->node_count; i++)
        if (group->nodes[i] == node_index)
            return true;
    return false;
}

bool can_nodes_pair(const struct check *check, enum stage stage, int node_index, int peer_index)
{
    const struct node *node = &check->nodes[node_index], *peer = &check->nodes[peer_index];
    return get_stage(stage)->link != LINK_NVLINK ||
           (!symptom_set_contains(node->symptoms, SYMPTOM_NVLINK_UNUSED) &&
            !symptom_set_contains(peer->symptoms, SYMPTOM_NVLINK_UNUSED) &&
            nodes_share_nvlink_clique(node, peer));
}

int get_group_trial_count(const struct check *check, enum stage stage, const struct group *group)
{
    if (!is_per_gpu_scope(get_stage(stage)->scope))
        return 1;
    int min_gpu_count = check->nodes[group->nodes[0]].gpu_count;
    for (int i = 1; i < group->node_count; i++)
        min_gpu_count = MIN(min_gpu_count, check->nodes[group->nodes[i]].gpu_count);
    return min_gpu_count;
}

int get_group_rank_count(const struct check *check, enum stage stage, const struct group *group)
{
    if (is_per_gpu_scope(get_stage(stage)->scope))
        return group->node_count;
    int rank_count = 0;
    for (int i = 0; i < group->node_count; i++)
        rank_count += check->nodes[group->nodes[i]].gpu_count;
    return rank_count;
}

static enum stage get_effective_stage(const struct check *check, enum test test)
{
    int max_node_count = get_test(test)->max_node_count;
    return max_node_count > 0 && check->node_count > max_node_count ? STAGE_BLOCKS
                                                                    : get_test(test)->stage;
}

static bool has_applicable_threshold(const struct check *check, enum test test)
{
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        if (!is_first_node_of_class(check, node_index))
            continue;
        struct threshold_target target =
            get_threshold_target(check, node_index, test, check->node_count);
        for (int i = 0; i < check->thresholds.count; i++)
            if (is_threshold_applicable(&check->thresholds.items[i], test, &target))
                return true;
    }
    return false;
}

bool is_test_scheduled(const struct check *check, enum test test, enum stage stage)
{
    enum test_schedule schedule = get_test(test)->schedule;
    if (schedule == SCHEDULE_NEVER || get_effective_stage(check, test) != stage)
        return false;
    return schedule != SCHEDULE_FULL_OR_THRESHOLD || check->level == LEVEL_FULL ||
           has_applicable_threshold(check, test);
}

bool is_stage_scheduled(const struct check *check, enum stage stage)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_test_scheduled(check, test, stage))
            return true;
    return false;
}

int get_block_count(const struct check *check)
{
    int block_count = 1;
    for (enum test test = 0; test < TEST_COUNT; test++) {
        int max_node_count = get_test(test)->max_node_count;
        if (max_node_count > 0)
            block_count = MAX(block_count, howmany(check->node_count, max_node_count));
    }
    return block_count;
}

int count_stage_rounds(const struct check *check, enum stage stage)
{
    int count = 0;
    for (int i = 0; i < check->round_count; i++)
        count +=
            check->rounds[i].stage == stage && check->rounds[i].disabled_feature == FEATURE_NONE;
    return count;
}

bool is_hard_failure(const struct trial *trial)
{
    return is_hard_failure_outcome(trial->outcome);
}

bool is_trial_aborted(const struct trial *trial)
{
    return trial->outcome == OUTCOME_INCONCLUSIVE && !trial->is_timed_out;
}

bool is_start_pending(const struct trial *trial)
{
    return trial->outcome == OUTCOME_HANG ||
           (trial->outcome == OUTCOME_INCONCLUSIVE && trial->is_timed_out);
}

static bool has_failed_trial(const struct check *check)
{
    for (int i = 0; i < check->trial_count; i++) {
        const struct trial *trial = &check->trials[i];
        if (get_trial_round(check, trial)->stage == STAGE_START && is_start_pending(trial))
            continue;
        if (is_hard_failure(trial) || trial->worst_step_index != NO_INDEX)
            return true;
    }
    return false;
}

double get_effective_timeout(const struct check *check)
{
    return check->soft_timeout_seconds > 0 && !has_failed_trial(check)
               ? MIN(check->soft_timeout_seconds, check->timeout_seconds)
               : check->timeout_seconds;
}

bool has_check_timed_out(const struct check *check)
{
    return check->elapsed_seconds >= get_effective_timeout(check);
}

bool is_check_shortened(const struct check *check)
{
    return check->unshortened_timeout_seconds > 0;
}

double get_unshortened_timeout(const struct check *check)
{
    return MAX(check->timeout_seconds, check->unshortened_timeout_seconds);
}

double get_trial_threshold_ratio(const struct trial *trial)
{
    if (trial->worst_step_index == NO_INDEX)
        return 1;
    const struct step_result *step_result = &trial->step_results[trial->worst_step_index];
    return step_result->value / step_result->threshold;
}
