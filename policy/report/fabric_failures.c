/* The failures of groups whose nodes have passed their own tests. */
#include "policy/report/fabric_failures.h"

#include "policy/analysis/small_job.h"
#include "policy/analysis/threshold_attainment.h"
#include "policy/report/result_text.h"

enum { MIN_FAILED_PATH_ROUND_COUNT = 2 };

/* Returns a zeroed miss unless `trial`, a collective, completed below a threshold. */
static struct missed_threshold get_collective_threshold_miss(const struct check *check,
                                                             const struct trial *trial)
{
    if (trial->outcome != OUTCOME_OK || trial->worst_step_index == NO_INDEX)
        return (struct missed_threshold){};
    const struct step *step = &get_trial_round(check, trial)->steps[trial->worst_step_index];
    const struct step_result *result = &trial->step_results[trial->worst_step_index];
    return (struct missed_threshold){step->test, step->bytes, result->threshold, result->value,
                                     !has_collective_met_threshold(check, trial)};
}

/* Retries and job-wide symptoms apply to all nodes of a group, so the first node provides them. */
static symptom_set collect_group_symptoms(const struct verdict_builder *builder,
                                          const struct trial *trial)
{
    const struct group *group = get_trial_group(builder->check, trial);
    symptom_set symptoms = collect_failure_symptoms(builder, trial, group->nodes[0]);
    for (int i = 1; i < group->node_count; i++)
        symptom_set_add_all(&symptoms, builder->check->nodes[group->nodes[i]].symptoms);
    return symptoms;
}

static void add_fabric_failure(struct verdict_builder *builder, enum isolation_rule rule,
                               const struct trial *trial, bool is_threshold_attainable)
{
    symptom_set symptoms = collect_group_symptoms(builder, trial);
    symptom_set_add(&symptoms, SYMPTOM_BETWEEN_PASSED_NODES);
    if (is_threshold_attainable)
        symptom_set_add(&symptoms, SYMPTOM_THRESHOLD_ATTAINABLE);
    add_unattributed_failure(builder, rule, symptoms, NO_INDEX,
                             format_group_failure(builder->check, trial));
}

/* `trial_index` may be NO_INDEX. A node that is already flagged explains any failed collective. */
static void add_collective_failure(struct verdict_builder *builder, int trial_index)
{
    const struct check *check = builder->check;
    if (trial_index == NO_INDEX || builder->verdict.flagged_node_count > 0)
        return;
    const struct trial *trial = &check->trials[trial_index];
    if (!is_job_too_small_to_isolate(check, trial)) {
        struct missed_threshold miss = get_collective_threshold_miss(check, trial);
        add_shared_miss(builder, miss);
        /* Nodes that all miss their own threshold miss this one for the same reason. */
        if (is_hard_failure(trial) || builder->verdict.fault_domain != FAULT_DOMAIN_SITE)
            add_fabric_failure(builder, RULE_COLLECTIVE_FAILURE, trial, !miss.is_never_met);
        return;
    }
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        struct flagged_node flagged_node = {
            .node_index = node_index,
            .stage = get_trial_round(check, trial)->stage,
            .slurm_gpu_index = NO_INDEX,
            .threshold_miss = get_collective_threshold_miss(check, trial),
            .reason = format_group_failure(check, trial),
            .evidence = format_group_failure(check, trial),
        };
        for (int peer_index = 0; peer_index < check->node_count; peer_index++)
            if (peer_index != node_index)
                strings_add(&flagged_node.failed_peers, xstrdup(check->nodes[peer_index].name));
        add_flagged_node(builder, RULE_SMALL_JOB_COLLECTIVE, flagged_node,
                         collect_group_symptoms(builder, trial),
                         format_group_failure(check, trial));
    }
}

/* Reports the last hard failure of the bisection, which is that of its smallest group. */
void evaluate_collective_hard_failure(struct verdict_builder *builder)
{
    int failed_trial_index = builder->analysis->failed_collective_trial_index;
    /* If most pairs fail too, evaluate_per_node_stages() has attributed that to the site. */
    if (get_stage_analysis(builder->analysis, STAGE_PAIRS)->most_nodes_fail ||
        failed_trial_index == NO_INDEX)
        return;
    FOR_EACH_STAGE_TRIAL (trial_index, builder->check, STAGE_BISECTION)
        if (trial_index > failed_trial_index &&
            is_hard_failure(&builder->check->trials[trial_index]))
            failed_trial_index = trial_index;
    add_collective_failure(builder, failed_trial_index);
}

/* A switch whose crossings are within their limits is reported only if a collective is slow. */
static bool is_switch_reported(const struct verdict_builder *builder, int switch_id)
{
    const struct uplink_record *record = &builder->uplinks->records[switch_id];
    return is_uplink_slow(record) &&
           (record->has_missed_limit || has_slow_collective(builder->analysis->collectives));
}

bool has_slow_uplink(const struct verdict_builder *builder)
{
    for (int switch_id = 0; switch_id < builder->uplinks->switch_count; switch_id++)
        if (is_switch_reported(builder, switch_id))
            return true;
    return false;
}

void evaluate_uplinks(struct verdict_builder *builder)
{
    const struct check *check = builder->check;
    for (int switch_id = 0; switch_id < builder->uplinks->switch_count; switch_id++) {
        if (!is_switch_reported(builder, switch_id))
            continue;
        struct finding *finding =
            add_explanation(builder, find_cause(SYMPTOM_SET(SYMPTOM_UPLINK_SLOW)), NO_INDEX);
        const char *name = get_switch_name(&check->switches, switch_id);
        if (name)
            strings_add(&finding->switch_names, xstrdup(name));
        int trial_index = builder->uplinks->records[switch_id].slow_trial_index;
        update_verdict(builder, RULE_SLOW_UPLINK, VERDICT_FAIL, FAULT_DOMAIN_FABRIC,
                       format_crossing_failure(check, &check->trials[trial_index]));
    }
}

/* Only level `full` repeats a failed pair after both its nodes have passed with others. */
void evaluate_paths(struct verdict_builder *builder)
{
    const struct check *check = builder->check;
    if (check->level != LEVEL_FULL)
        return;
    const struct stage_analysis *analysis = get_stage_analysis(builder->analysis, STAGE_RAIL);
    FOR_EACH_STAGE_TRIAL (trial_index, check, STAGE_RAIL) {
        const struct trial *trial = &check->trials[trial_index];
        if (analysis->trial_passed[trial_index] || trial->outcome == OUTCOME_INCONCLUSIVE ||
            crosses_slow_uplink(builder->uplinks, check, trial))
            continue;
        const int *pair = get_trial_group(check, trial)->nodes;
        if (analysis->node_results[pair[0]].status == NODE_STATUS_PASSED &&
            analysis->node_results[pair[1]].status == NODE_STATUS_PASSED &&
            get_pair_history(analysis, pair[0], pair[1]).failed_round_count >=
                MIN_FAILED_PATH_ROUND_COUNT)
            add_fabric_failure(builder, RULE_PATH_FAILURE, trial, true);
    }
}

void evaluate_slow_collectives(struct verdict_builder *builder)
{
    if (has_slow_uplink(builder))
        return;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct collective_analysis *analysis =
            get_collective_analysis(builder->analysis, stage);
        if (analysis)
            add_collective_failure(builder, analysis->slow_trial_index);
    }
}
