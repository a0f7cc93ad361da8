/* The planner's main loop, and the rounds that test single nodes.
 *
 * Each call analyzes all trials so far, and returns a round of the first stage that has work left.
 * A plan_...() function adds groups to the round that it is given if its stage has work. */
#include "policy/plan/planner.h"

#include "policy/analysis/check_analysis.h"
#include "policy/analysis/regression.h"
#include "policy/plan/collective_rounds.h"
#include "policy/plan/feature_retry.h"
#include "policy/plan/pair_rounds.h"
#include "policy/plan/round_steps.h"
#include "policy/plan/start_rounds.h"
#include "policy/plan/timeouts.h"
#include "policy/plan/uplink_rounds.h"

enum {
    /* Every round of tests leaves a communicator in GPU memory, so their number is limited. */
    MAX_TEST_ROUND_COUNT = 48,
    /* Enough to leave out the nodes that abort rounds in two different stages. */
    MAX_ABORTED_CHECK_ROUND_COUNT = 2 * MAX_ABORTED_ROUND_COUNT + 1,
};

/* The delay before a slow node's last trial, which can confirm its fault. It lets a transient
 * disturbance end. */
static constexpr double LAST_TRIAL_DELAY_SECONDS = 1;

static void plan_single_node_round(const struct stage_analysis *analysis, struct round *round)
{
    if (analysis->most_nodes_fail)
        return;
    bool repeats_passed_nodes = needs_confirmation_round(analysis);
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        const struct node_result *result = &analysis->node_results[node_index];
        if (result->status == NODE_STATUS_EXCLUDED ||
            (result->status == NODE_STATUS_PASSED && !repeats_passed_nodes) ||
            result->has_hard_failure || result->failure_count >= MIN_SLOW_TRIAL_COUNT)
            continue;
        round_add_group(round, &node_index, 1);
        if (result->failure_count == MIN_SLOW_TRIAL_COUNT - 1 &&
            may_recover_after_delay(analysis, node_index))
            round->delay_seconds = LAST_TRIAL_DELAY_SECONDS;
    }
}

/* Plans a round of `round->stage`, which is not a fault search. */
static void plan_test_round(const struct check_analysis *analysis, struct round *round)
{
    const struct stage_descriptor *stage = get_stage(round->stage);
    if (!is_stage_scheduled(analysis->check, round->stage))
        return;
    if (stage->evaluation == EVALUATION_PER_GROUP)
        plan_collective_round(analysis, round);
    else if (stage->group_node_count == 1)
        plan_single_node_round(get_stage_analysis(analysis, round->stage), round);
    else
        plan_pair_round(get_stage_analysis(analysis, round->stage), round);
}

static bool is_group_available(const struct check_analysis *analysis, const struct group *group)
{
    for (int i = 0; i < group->node_count; i++)
        if (!are_workers_available(&analysis->start_records[group->nodes[i]]))
            return false;
    return true;
}

/* A group that repeats an earlier trial may have a node that has since lost its workers. */
static void remove_unavailable_groups(const struct check_analysis *analysis, struct round *round)
{
    int kept_count = 0;
    for (int i = 0; i < round->group_count; i++)
        if (is_group_available(analysis, &round->groups[i]))
            round->groups[kept_count++] = round->groups[i];
        else
            free(round->groups[i].nodes);
    round->group_count = kept_count;
    if (kept_count == 0)
        round_free(round);
}

/* Plans the first stage from `first_stage` to before `end_stage` that has work left. Does nothing
 * if `round` already has groups. */
static void plan_first_pending_stage(const struct check_analysis *analysis, enum stage first_stage,
                                     enum stage end_stage, struct round *round)
{
    for (enum stage stage = first_stage; stage < end_stage && round->group_count == 0; stage++) {
        *round = (struct round){.stage = stage};
        if (get_stage(stage)->is_fault_search)
            plan_fault_search_round(analysis, round);
        else
            plan_test_round(analysis, round);
        remove_unavailable_groups(analysis, round);
    }
}

static void plan_groups(const struct check_analysis *analysis, struct round *round)
{
    plan_start_round(analysis, START_IMMEDIATELY, round);
    /* A node that starts late can run these stages afterwards, without a restart of its peer. */
    plan_first_pending_stage(analysis, STAGE_GPU, STAGE_NVLINK, round);
    if (round->group_count == 0)
        plan_start_round(analysis, START_AFTER_OTHER_NODES, round);
    plan_first_pending_stage(analysis, STAGE_NVLINK, STAGE_PAIRS, round);
    if (round->group_count == 0)
        plan_uplink_round(analysis, round);
    /* This retry precedes the fault search, because its success makes the search unnecessary. */
    if (round->group_count == 0) {
        plan_tuning_retry(analysis, round);
        remove_unavailable_groups(analysis, round);
    }
    plan_first_pending_stage(analysis, STAGE_PAIRS, STAGE_COUNT, round);
    if (round->group_count == 0) {
        plan_feature_retries(analysis, round);
        remove_unavailable_groups(analysis, round);
    }
}

static void plan_steps(const struct check_analysis *analysis, struct round *round)
{
    const struct check *check = analysis->check;
    for (int i = 0; i < check->round_count; i++)
        if (check->rounds[i].stage == round->stage) {
            copy_round_steps(round, &check->rounds[i], nullptr);
            return;
        }
    if (get_stage(round->stage)->is_fault_search) {
        const struct trial *trial = &check->trials[analysis->failed_collective_trial_index];
        copy_round_steps(round, get_trial_round(check, trial),
                         &get_failed_step(check, trial)->test);
    } else {
        add_stage_steps(check, round);
    }
}

/* Workers start without multi-node NVLink, and a job in which no two nodes share a clique has no
 * reason to restart them. */
static bool needs_multi_node_nvlink(const struct check *check, enum stage stage)
{
    enum stage_link link = get_stage(stage)->link;
    if (link != LINK_NVLINK && link != LINK_AUTOMATIC)
        return false;
    for (int i = 0; i < check->node_count; i++)
        for (int j = i + 1; *check->nodes[i].nvlink_clique && j < check->node_count; j++)
            if (nodes_share_nvlink_clique(&check->nodes[i], &check->nodes[j]))
                return true;
    return false;
}

static bool has_aborted_trial(const struct check *check, int round_index)
{
    for (int i = check->rounds[round_index].first_trial_index;
         i < check->trial_count && check->trials[i].round_index == round_index; i++)
        if (is_trial_aborted(&check->trials[i]))
            return true;
    return false;
}

/* Returns true if the check has reached a limit, or is itself failing, so that more rounds would
 * give no evidence. */
static bool must_end_check(const struct check *check)
{
    int test_round_count = 0, aborted_round_count = 0;
    for (int i = 0; i < check->round_count; i++)
        if (check->rounds[i].stage != STAGE_START) {
            test_round_count++;
            aborted_round_count += has_aborted_trial(check, i);
        }
    return aborted_round_count >= MAX_ABORTED_CHECK_ROUND_COUNT ||
           test_round_count >= MAX_TEST_ROUND_COUNT || has_check_timed_out(check);
}

bool plan_next_round(const struct check *check, struct round *round)
{
    *round = (struct round){};
    if (must_end_check(check))
        return false;
    CLEANUP(check_analysis_free) struct check_analysis analysis = {};
    analyze_running_check(&analysis, check);
    plan_groups(&analysis, round);
    if (round->group_count == 0)
        return false;
    if (round->stage != STAGE_START) {
        round->uses_multi_node_nvlink = needs_multi_node_nvlink(check, round->stage);
        restart_workers_if_needed(&analysis, round);
    }
    if (round->stage != STAGE_START) {
        plan_steps(&analysis, round);
        round->progress_timeout = compute_progress_timeout(check, round);
    }
    return true;
}
