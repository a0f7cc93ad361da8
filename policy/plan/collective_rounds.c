/* Plans the rounds that run collectives on whole nodes, and the search for a collective's fault. */
#include "policy/plan/collective_rounds.h"

#include <sys/param.h>

#include "policy/plan/pair_rounds.h"

/* The halves of a smaller group would be pairs or single nodes, which have been tested. */
enum { MIN_BISECTED_NODE_COUNT = 4 };

/* Returns true if a stage that tests individual nodes, and is not a fault search, flags a node. */
static bool has_flagged_node_in_tests(const struct check_analysis *analysis,
                                      bool only_hard_failures)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (get_stage(stage)->evaluation == EVALUATION_PER_NODE &&
            !get_stage(stage)->is_fault_search &&
            has_flagged_result(get_stage_analysis(analysis, stage), only_hard_failures))
            return true;
    return false;
}

/* A collective that includes a flagged node gives no new evidence. It still runs, if it can, when
 * the job has a threshold of its own to be checked against. */
static bool should_run_collectives(const struct check_analysis *analysis)
{
    bool has_user_threshold = analysis->check->user_threshold > 0;
    for (int i = 0; i < analysis->check->node_count; i++)
        if (analysis->start_records[i].hard_failure_count >= MAX_START_FAILURE_COUNT ||
            (analysis->has_inventory_fault[i] && !has_user_threshold))
            return false;
    return !has_flagged_node_in_tests(analysis, has_user_threshold);
}

/* Divides `nodes` into `group_count` groups of consecutive nodes, of nearly equal size. */
static void add_equal_groups(struct round *round, const int *nodes, int node_count, int group_count)
{
    for (int i = 0; i < group_count; i++) {
        int group_node_count = node_count / group_count + (i < node_count % group_count);
        round_add_group(round, nodes, group_node_count);
        nodes += group_node_count;
    }
}

/* Adds no group if nodes that have not started would leave one with a single node. */
static void add_groups_of_started_nodes(const struct check_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    AUTO_FREE int *nodes = xcalloc((size_t)check->node_count, sizeof *nodes);
    int node_count = 0;
    for (int i = 0; i < check->node_count; i++)
        if (are_workers_available(&analysis->start_records[i]))
            nodes[node_count++] = i;
    int group_count = round->stage == STAGE_BLOCKS ? get_block_count(check) : 1;
    if (node_count >= MIN(2 * group_count, check->node_count))
        add_equal_groups(round, nodes, node_count, group_count);
}

void plan_collective_round(const struct check_analysis *analysis, struct round *round)
{
    if (!should_run_collectives(analysis) || analysis->failed_collective_trial_index != NO_INDEX)
        return;
    const struct collective_analysis *results = get_collective_analysis(analysis, round->stage);
    /* A result below the job's own threshold is measured a second time. */
    bool repeats_for_user_threshold = round->stage == STAGE_WORLD && results->round_count == 1 &&
                                      results->is_complete &&
                                      is_below_user_threshold(analysis->check);
    if (results->round_count == 0 || repeats_for_user_threshold)
        add_groups_of_started_nodes(analysis, round);
    for (int i = 0; i < results->pending_group_count; i++)
        round_add_group(round, results->pending_groups[i].nodes,
                        results->pending_groups[i].node_count);
}

/* Returns true if a collective had a hard failure, and mixed GPU models do not explain it. */
static bool needs_fault_search(const struct check_analysis *analysis)
{
    if (analysis->failed_collective_trial_index == NO_INDEX)
        return false;
    const struct check *check = analysis->check;
    const struct trial *trial = &check->trials[analysis->failed_collective_trial_index];
    symptom_set symptoms = collect_node_symptoms(analysis, get_trial_group(check, trial)->nodes[0]);
    return !symptom_set_contains_all(
        symptoms, SYMPTOM_SET(SYMPTOM_MIXED_MODELS, SYMPTOM_WORKS_WITH_RING_SIMPLE));
}

/* Halves the group of the latest hard failure. Ends after a round in which both halves passed. */
static void plan_bisection_round(const struct check_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    const struct trial *failed_trial = &check->trials[analysis->failed_collective_trial_index];
    int last_round_index = NO_INDEX;
    for (int i = analysis->failed_collective_trial_index; i < check->trial_count; i++) {
        if (!is_trial_in_stage(check, &check->trials[i], round->stage))
            continue;
        last_round_index = check->trials[i].round_index;
        if (is_hard_failure(&check->trials[i]))
            failed_trial = &check->trials[i];
    }
    const struct group *group = get_trial_group(check, failed_trial);
    if (group->node_count >= MIN_BISECTED_NODE_COUNT &&
        (last_round_index == NO_INDEX || failed_trial->round_index == last_round_index))
        add_equal_groups(round, group->nodes, group->node_count, 2);
}

void plan_fault_search_round(const struct check_analysis *analysis, struct round *round)
{
    if (!needs_fault_search(analysis))
        return;
    const struct stage_analysis *pair_analysis = get_stage_analysis(analysis, STAGE_PAIRS);
    if (round->stage == STAGE_PAIRS)
        plan_node_status_round(pair_analysis, round);
    else if (!has_flagged_result(pair_analysis, false))
        plan_bisection_round(analysis, round);
}
