/* Decides which nodes run in the next round of a stage of pairs, and after what delay. */
#include "policy/plan/pair_rounds.h"

#include <sys/param.h>

#include "policy/analysis/regression.h"
#include "policy/analysis/small_job.h"
#include "policy/plan/pairing.h"
#include "policy/plan/timeouts.h"

enum {
    /* The further trials that a suspect gets while one of them could confirm its fault. */
    MAX_CONFIRMATION_TRIAL_COUNT = 3,

    /* The number of peers that level `full` tests each node with. */
    FULL_LEVEL_PEER_COUNT = 3,
    /* No further paths are tested once the stage has had more rounds than this. */
    MAX_PATH_TEST_ROUND_COUNT = 3 * FULL_LEVEL_PEER_COUNT,
};

static constexpr double MIN_RETEST_DELAY_SECONDS = 1;
/* The check's timeout divided by this is the least delay if only one pair can show that the
 * threshold is attainable. Congestion then has longer to end. */
enum { SINGLE_PAIR_DELAY_DIVISOR = 6 };

/* Returns true if another trial could turn the suspect at `node_index` into a faulty node. */
static bool can_confirm_fault(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    return has_single_same_switch_slow_trial(result) ||
           (analysis->participant_count > 2 &&
            (!has_enough_reference_peers(result) || has_passed_switch_peer(analysis, node_index)));
}

static enum retest_mode get_node_retest_mode(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    if (result->status <= NODE_STATUS_PASSED || result->status == NODE_STATUS_FAULTY)
        return RETEST_NONE;
    int min_failure_count =
        result->has_hard_failure ? MIN_HARD_FAILURE_COUNT : MIN_SLOW_TRIAL_COUNT;
    if (result->failure_count < min_failure_count)
        return RETEST_IMMEDIATELY;
    if (result->status == NODE_STATUS_MARGINAL)
        return RETEST_NONE;
    if (result->failure_count < min_failure_count + MAX_CONFIRMATION_TRIAL_COUNT &&
        can_confirm_fault(analysis, node_index))
        return RETEST_IMMEDIATELY;
    /* Uplink congestion is transient, so a node that was slow only across an uplink may recover. */
    bool may_recover =
        result->same_switch_failure_count == 0 && may_recover_after_delay(analysis, node_index);
    return may_recover && !analysis->check->is_retest_job ? RETEST_AFTER_DELAY : RETEST_NONE;
}

/* Returns true if a retest of `mode` is to run, and sets the delay of `round` if it needs one. */
static bool schedule_retest(const struct stage_analysis *analysis, enum retest_mode mode,
                            struct round *round)
{
    if (mode != RETEST_AFTER_DELAY)
        return mode == RETEST_IMMEDIATELY;
    double min_delay_seconds = depends_on_single_pair(analysis)
                                   ? analysis->check->timeout_seconds / SINGLE_PAIR_DELAY_DIVISOR
                                   : MIN_RETEST_DELAY_SECONDS;
    return compute_retest_delay(analysis->check, min_delay_seconds, &round->delay_seconds);
}

static void plan_individual_retests(const struct stage_analysis *analysis, struct round *round)
{
    int node_count = analysis->check->node_count;
    AUTO_FREE enum retest_mode *modes = xcalloc((size_t)node_count, sizeof *modes);
    enum retest_mode most_urgent_mode = RETEST_NONE;
    for (int i = 0; i < node_count; i++) {
        modes[i] = get_node_retest_mode(analysis, i);
        most_urgent_mode = MAX(most_urgent_mode, modes[i]);
    }
    if (schedule_retest(analysis, most_urgent_mode, round))
        pair_nodes_for_retest(analysis, modes, round);
}

void plan_node_status_round(const struct stage_analysis *analysis, struct round *round)
{
    int round_count = count_stage_rounds(analysis->check, analysis->stage);
    if (round_count == 0)
        pair_adjacent_nodes(analysis, round);
    else if (schedule_retest(analysis, get_small_job_retest_mode(analysis), round))
        pair_round_robin(analysis, round_count, round);
    else if (!analysis->most_nodes_fail)
        plan_individual_retests(analysis, round);
}

bool has_flagged_result(const struct stage_analysis *analysis, bool only_hard_failures)
{
    for (int i = 0; i < analysis->check->node_count; i++)
        if (analysis->node_results[i].status >= NODE_STATUS_SUSPECT &&
            (!only_hard_failures || analysis->node_results[i].has_hard_failure))
            return true;
    return false;
}

/* Tests further paths between nodes that have passed: at level `full`, or to confirm a result. */
static void plan_path_round(const struct stage_analysis *analysis, struct round *round)
{
    if (count_stage_rounds(analysis->check, analysis->stage) > MAX_PATH_TEST_ROUND_COUNT)
        return;
    int node_count = analysis->participant_count;
    const int distances[FULL_LEVEL_PEER_COUNT] = {1, node_count / 2, node_count / 4};
    int distance_count = 0;
    /* A new pair needs new communicators, which a supplementary stage saves in a quick check. */
    bool is_supplementary = get_stage(analysis->stage)->is_supplementary;
    bool allows_third_pair =
        !is_supplementary || analysis->check->is_retest_job || analysis->check->level == LEVEL_FULL;
    if (analysis->check->level == LEVEL_FULL && !is_supplementary) {
        repeat_failed_pairs(analysis, round);
        distance_count = FULL_LEVEL_PEER_COUNT;
    } else if ((allows_third_pair && needs_third_pair(analysis)) ||
               needs_confirmation_round(analysis)) {
        distance_count = 1;
    }
    for (int i = 0; i < distance_count && round->group_count == 0; i++)
        add_untested_pairs(analysis, distances[i], round);
    if (round->group_count == 0 && node_count == 2 && needs_confirmation_round(analysis))
        pair_adjacent_nodes(analysis, round);
}

void plan_pair_round(const struct stage_analysis *analysis, struct round *round)
{
    plan_node_status_round(analysis, round);
    if (round->group_count == 0 && !has_flagged_result(analysis, false))
        plan_path_round(analysis, round);
}
