/* The rules for the nodes of a stage in a check that ended early, or that was shortened. */
#include "policy/analysis/timeout_rules.h"

#include "policy/analysis/small_job.h"

static const struct trial *get_result_trial(const struct stage_analysis *analysis, int node_index)
{
    return &analysis->check->trials[analysis->node_results[node_index].trial_index];
}

static bool is_hard_or_below_threshold(const struct stage_analysis *analysis, int node_index)
{
    return is_hard_failure(get_result_trial(analysis, node_index)) ||
           analysis->node_results[node_index].missed_threshold > 0;
}

static bool is_failed_trial(const struct stage_analysis *analysis, int trial_index)
{
    return !analysis->trial_passed[trial_index] &&
           analysis->check->trials[trial_index].outcome != OUTCOME_INCONCLUSIVE;
}

static bool is_in_all_failed_trials(const struct stage_analysis *analysis, int node_index)
{
    const struct check *check = analysis->check;
    FOR_EACH_STAGE_TRIAL (i, check, analysis->stage)
        if (is_failed_trial(analysis, i) &&
            !is_node_in_group(get_trial_group(check, &check->trials[i]), node_index))
            return false;
    return true;
}

/* A faulty node makes each of its peers fail, however many those are. */
static bool can_one_node_explain_failures(const struct stage_analysis *analysis)
{
    const struct check *check = analysis->check;
    FOR_EACH_STAGE_TRIAL (i, check, analysis->stage)
        if (is_failed_trial(analysis, i)) {
            const struct group *group = get_trial_group(check, &check->trials[i]);
            return is_in_all_failed_trials(analysis, group->nodes[0]) ||
                   is_in_all_failed_trials(analysis, group->nodes[group->node_count - 1]);
        }
    return false;
}

/* The analysis needs several rounds before it attributes a failure to the site. Returns true if the
 * rounds that did run point to that. */
static bool do_most_tested_nodes_fail(const struct stage_analysis *analysis)
{
    if (has_node_with_status(analysis, NODE_STATUS_FAULTY) ||
        can_one_node_explain_failures(analysis))
        return false;
    int tested_count = 0, failed_count = 0;
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        const struct node_result *result = &analysis->node_results[node_index];
        tested_count += result->status == NODE_STATUS_PASSED || result->failure_count > 0;
        failed_count +=
            result->failure_count > 0 && is_hard_or_below_threshold(analysis, node_index);
    }
    return is_site_wide_failure(failed_count, tested_count,
                                get_stage(analysis->stage)->group_node_count);
}

/* `other` has failed once. The two results may be of different rails. */
static bool has_stronger_evidence(const struct node_result *result, const struct node_result *other)
{
    return result->failure_count > 1 || result->reference_peer_count > other->reference_peer_count;
}

/* Returns true if the single failure of `node_index` is more than healthy nodes vary, and was not
 * with a peer that explains it. */
static bool is_single_failure_evidence(const struct stage_analysis *analysis, int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    const struct trial *trial = get_result_trial(analysis, node_index);
    int peer_index = get_trial_peer(analysis->check, trial, node_index);
    if (peer_index != NO_INDEX &&
        has_stronger_evidence(&analysis->node_results[peer_index], result))
        return false;
    if (is_hard_failure(trial))
        return true;
    /* Without a peer that passed, a missed baseline may be a change that all nodes share. */
    if (result->peer_median == 0)
        return result->missed_threshold > 0;
    return result->best_value < (1 - get_min_peer_margin(analysis)) * result->peer_median;
}

/* With slow starts, not even a retest job has the time for two hangs in a node's own test. Returns
 * true if an earlier check has provided the first one, and a peer has passed. */
static bool is_confirmed_by_earlier_check(const struct stage_analysis *analysis, int node_index)
{
    const struct check *check = analysis->check;
    if (!check->is_retest_job || is_pair_stage(analysis) ||
        !is_hard_failure(get_result_trial(analysis, node_index)) ||
        !has_node_with_status(analysis, NODE_STATUS_PASSED))
        return false;
    const struct prior_results *prior = &check->nodes[node_index].prior;
    for (int i = 0; i < prior->failure_count; i++)
        if (prior->failures[i].stage == analysis->stage && !prior->failures[i].is_only_slow)
            return true;
    return false;
}

static void flag_single_failures(struct stage_analysis *analysis)
{
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        struct node_result *result = &analysis->node_results[node_index];
        if (result->status != NODE_STATUS_FAILED_ONCE ||
            !is_single_failure_evidence(analysis, node_index))
            continue;
        bool is_confirmed = is_confirmed_by_earlier_check(analysis, node_index);
        result->status = is_confirmed ? NODE_STATUS_FAULTY : NODE_STATUS_SUSPECT;
        result->rule = is_confirmed ? RULE_INTRA_NODE_FAILURE : RULE_UNREPEATED_FAILURE;
    }
}

/* A retest job has the whole Timeout, and so can tell a hang from a slow setup. */
static void leave_hangs_to_retest_jobs(struct stage_analysis *analysis)
{
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        struct node_result *result = &analysis->node_results[node_index];
        if (result->status >= NODE_STATUS_SUSPECT &&
            get_result_trial(analysis, node_index)->outcome == OUTCOME_HANG) {
            result->status = NODE_STATUS_SUSPECT;
            result->rule = RULE_SHORTENED_CHECK;
        }
    }
}

void apply_timeout_rules(struct stage_analysis *analysis)
{
    if (!analysis->most_nodes_fail && !analysis->ignore_threshold) {
        analysis->most_nodes_fail =
            has_check_timed_out(analysis->check) && do_most_tested_nodes_fail(analysis);
        flag_single_failures(analysis);
    }
    if (is_check_shortened(analysis->check))
        leave_hangs_to_retest_jobs(analysis);
}
