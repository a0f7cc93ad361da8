/* The failures that follow from the status of each node in the stages of nodes and pairs. */
#include "policy/report/stage_failures.h"

#include "policy/analysis/small_job.h"
#include "policy/report/fabric_failures.h"
#include "policy/report/result_text.h"

/* Returns the names of the peers that `node_index` failed with on the rail of `result`: all of
 * them, or `only_reference_peers`. The caller frees the list. */
static struct strings list_failed_peers(const struct stage_analysis *analysis, int node_index,
                                        const struct node_result *result, bool only_reference_peers)
{
    const struct check *check = analysis->check;
    const int *offsets = analysis->trial_offsets;
    struct strings names = {};
    for (int i = offsets[node_index]; i < offsets[node_index + 1]; i++) {
        const struct trial *trial = &check->trials[analysis->trial_indexes[i]];
        int peer_index = get_trial_peer(check, trial, node_index);
        if (peer_index != NO_INDEX && trial->rail_index == result->rail_index &&
            trial->outcome != OUTCOME_INCONCLUSIVE &&
            (!only_reference_peers || is_reference_peer(analysis, trial, peer_index)) &&
            !strings_contain(&names, check->nodes[peer_index].name))
            strings_add(&names, xstrdup(check->nodes[peer_index].name));
    }
    return names;
}

/* Returns a zeroed miss unless `result` has a `missed_threshold`. */
static struct missed_threshold get_node_threshold_miss(const struct check *check,
                                                       const struct node_result *result)
{
    if (result->missed_threshold == 0)
        return (struct missed_threshold){};
    const struct round *round = get_trial_round(check, &check->trials[result->slow_trial_index]);
    const struct step *step = &round->steps[result->step_index];
    return (struct missed_threshold){step->test, step->bytes, result->missed_threshold,
                                     result->best_value, result->is_threshold_never_met};
}

/* A network setting cannot be why one node fails if a node that passed has it too. */
static symptom_set collect_passed_node_network_symptoms(const struct stage_analysis *analysis)
{
    symptom_set symptoms = {};
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++)
        if (analysis->node_results[node_index].status == NODE_STATUS_PASSED)
            symptom_set_add_all(&symptoms, analysis->check->nodes[node_index].symptoms);
    return symptom_set_intersection(symptoms,
                                    SYMPTOM_SET(SYMPTOM_SOCKETS, SYMPTOM_VIRTUAL_INTERFACE));
}

/* A condition that is no node's fault explains the failure of both nodes of a pair, even if only
 * the peer of `node_index` observed it. */
static symptom_set get_peer_external_symptoms(const struct check *check, const struct trial *trial,
                                              int node_index)
{
    int peer_index = get_trial_peer(check, trial, node_index);
    if (peer_index == NO_INDEX)
        return (symptom_set){};
    return symptom_set_intersection(check->nodes[peer_index].symptoms,
                                    SYMPTOM_SET(SYMPTOM_MEMLOCK, SYMPTOM_VERSION_MISMATCH,
                                                SYMPTOM_VIRTUAL_INTERFACE, SYMPTOM_GPU_IN_USE,
                                                SYMPTOM_OUT_OF_MEMORY,
                                                SYMPTOM_HOST_RESOURCES_EXHAUSTED, SYMPTOM_NO_IMEX));
}

/* Returns the NIC that `result`, a failure of `node_index` in `stage`, is isolated to, or null. */
static const char *get_failed_nic_name(const struct verdict_builder *builder, enum stage stage,
                                       int node_index, const struct node_result *result)
{
    if (get_stage(stage)->link != LINK_NETWORK)
        return nullptr;
    return get_rail_fault_nic_name(&builder->analysis->inventory_diffs[node_index],
                                   &builder->check->nodes[node_index], result->rail_index);
}

/* Returns the entry of `node_index` for its `result`. Takes ownership of `reference_peers`. */
static struct flagged_node create_flagged_node(const struct verdict_builder *builder,
                                               const struct stage_analysis *analysis,
                                               int node_index, const struct node_result *result,
                                               struct strings reference_peers)
{
    const struct check *check = builder->check;
    const struct trial *trial = &check->trials[result->trial_index];
    const struct stage_descriptor *stage = get_stage(analysis->stage);
    const struct gpu *gpu = &check->nodes[node_index].gpus[result->rail_index];
    const char *nic_name = get_failed_nic_name(builder, analysis->stage, node_index, result);
    struct flagged_node flagged_node = {
        .node_index = node_index,
        .stage = analysis->stage,
        .is_faulty = result->status == NODE_STATUS_FAULTY,
        .slurm_gpu_index = is_per_gpu_scope(stage->scope) ? gpu->slurm_index : NO_INDEX,
        .nic_name = nic_name,
        .reason = format_drain_reason(check, node_index, result, nic_name),
        .evidence = format_node_evidence(check, node_index, result, &reference_peers),
        .reference_peers = reference_peers,
        .failed_peers = list_failed_peers(analysis, node_index, result, false),
    };
    if (!is_hard_failure(trial))
        flagged_node.threshold_miss = get_node_threshold_miss(check, result);
    const char *switch_name = get_switch_name(
        &check->switches, get_switch_id(&check->nodes[node_index].topology, result->rail_index));
    if (result->rule == RULE_UPLINK_NOT_EXCLUDED && result->same_switch_failure_count == 0 &&
        stage->link == LINK_NETWORK && switch_name)
        xappend(&flagged_node.evidence, "; none of them is on its switch %s", switch_name);
    return flagged_node;
}

/* Flags `node_index` by `rule` for its `result`. Takes ownership of `reference_peers`. */
static void add_stage_failure(struct verdict_builder *builder, enum isolation_rule rule,
                              const struct stage_analysis *analysis, int node_index,
                              const struct node_result *result, struct strings reference_peers)
{
    const struct check *check = builder->check;
    const struct trial *trial = &check->trials[result->trial_index];
    symptom_set symptoms = collect_failure_symptoms(builder, trial, node_index);
    if (result->missed_baseline > 0)
        symptom_set_add(&symptoms, SYMPTOM_BELOW_BASELINE);
    if (reference_peers.count == 0)
        symptom_set_add_all(&symptoms, get_peer_external_symptoms(check, trial, node_index));
    if (analysis->most_nodes_fail && !has_own_evidence(analysis, node_index))
        symptom_set_add(&symptoms, SYMPTOM_ON_MOST_NODES);
    else
        symptom_set_remove_all(&symptoms, collect_passed_node_network_symptoms(analysis));
    add_flagged_node(builder, rule,
                     create_flagged_node(builder, analysis, node_index, result, reference_peers),
                     symptoms, format_node_failure(check, result));
}

/* Returns true if `node_index` fails over NVLink in a clique of which no node passes on that GPU,
 * and which is too large for one faulty node to explain that. */
static bool is_clique_failure(const struct stage_analysis *analysis, int node_index)
{
    if (get_stage(analysis->stage)->link != LINK_NVLINK || analysis->most_nodes_fail)
        return false;
    const struct check *check = analysis->check;
    int member_count = 0, failing_count = 0;
    for (int i = 0; i < check->node_count; i++) {
        const struct node_result *result = &analysis->node_results[i];
        if (result->status == NODE_STATUS_EXCLUDED ||
            !nodes_share_nvlink_clique(&check->nodes[node_index], &check->nodes[i]))
            continue;
        if (has_passed_on_rail(analysis, i, analysis->node_results[node_index].rail_index))
            return false;
        member_count++;
        failing_count += result->failure_count > 1;
    }
    return is_site_wide_failure(failing_count, member_count,
                                get_stage(analysis->stage)->group_node_count);
}

/* Adds the failure in `result`, that of `node_index`, as one of the fabric by `rule`. */
static void add_failure_between_nodes(struct verdict_builder *builder, enum isolation_rule rule,
                                      int node_index, const struct node_result *result)
{
    const struct check *check = builder->check;
    symptom_set symptoms = get_trial_symptoms(check, &check->trials[result->trial_index]);
    symptom_set_add(&symptoms, SYMPTOM_BETWEEN_PASSED_NODES);
    if (!result->is_threshold_never_met)
        symptom_set_add(&symptoms, SYMPTOM_THRESHOLD_ATTAINABLE);
    add_unattributed_failure(builder, rule, symptoms, node_index,
                             format_node_failure(check, result));
}

static void add_marginal_result(struct verdict_builder *builder, int node_index,
                                const struct node_result *result)
{
    const struct check *check = builder->check;
    if (result->rule == RULE_UPLINK_LOAD && result->missed_threshold > 0)
        add_failure_between_nodes(builder, result->rule, node_index, result);
    else if (result->rule == RULE_UPLINK_LOAD &&
             result->reference_peer_count >= MIN_REFERENCE_PEER_COUNT)
        add_warning(builder,
                    find_cause(get_trial_symptoms(check, &check->trials[result->trial_index])),
                    node_index);
    /* Any other that missed no threshold is only as much slower as healthy nodes vary. */
    else if (result->missed_threshold > 0)
        add_unattributed_failure(builder, result->rule, SYMPTOM_SET(SYMPTOM_WITHIN_PEER_SPREAD),
                                 node_index, format_node_failure(check, result));
}

static void add_node_result(struct verdict_builder *builder, const struct stage_analysis *analysis,
                            int node_index)
{
    const struct node_result *result = &analysis->node_results[node_index];
    if (result->status == NODE_STATUS_MARGINAL)
        add_marginal_result(builder, node_index, result);
    else if (result->status == NODE_STATUS_SUSPECT && is_clique_failure(analysis, node_index))
        add_failure_between_nodes(builder, RULE_CLIQUE_FAILURE, node_index, result);
    else if (result->status >= NODE_STATUS_SUSPECT && result->rule != RULE_UPLINK_LOAD &&
             !is_explained_by_prior_peer_failure(analysis, node_index))
        add_stage_failure(builder, result->rule, analysis, node_index, result,
                          list_failed_peers(analysis, node_index, result, true));
}

static void add_ignored_threshold_failure(struct verdict_builder *builder,
                                          const struct stage_analysis *analysis)
{
    const struct check *check = builder->check;
    if (analysis->stage == STAGE_RAIL && builder->uplinks->explains_ignored_threshold &&
        has_slow_uplink(builder))
        return;
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (is_three_node_job_suspect(analysis, node_index))
            add_stage_failure(builder, RULE_THREE_NODE_JOB, analysis, node_index,
                              &analysis->threshold_results[node_index], (struct strings){});
    const struct trial *trial = &check->trials[analysis->best_below_threshold.trial_index];
    int node_index = get_trial_group(check, trial)->nodes[0];
    symptom_set symptoms = collect_failure_symptoms(builder, trial, node_index);
    symptom_set_add(&symptoms, SYMPTOM_ON_MOST_NODES);
    if (analysis->best_below_threshold.is_threshold_attainable)
        symptom_set_add(&symptoms, SYMPTOM_THRESHOLD_ATTAINABLE);
    add_shared_miss(builder, get_node_threshold_miss(check, &analysis->best_below_threshold));
    add_unattributed_failure(builder, RULE_MOST_BELOW_THRESHOLD, symptoms, NO_INDEX,
                             format_node_failure(check, &analysis->best_below_threshold));
}

void evaluate_per_node_stages(struct verdict_builder *builder)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *analysis = get_stage_analysis(builder->analysis, stage);
        if (!analysis)
            continue;
        for (int node_index = 0; node_index < builder->check->node_count; node_index++)
            add_node_result(builder, analysis, node_index);
        if (analysis->ignore_threshold)
            add_ignored_threshold_failure(builder, analysis);
    }
}

void evaluate_uplink_load_suspects(struct verdict_builder *builder)
{
    const struct stage_analysis *analysis = get_stage_analysis(builder->analysis, STAGE_ALL_RAILS);
    if (builder->verdict.fault_domain != FAULT_DOMAIN_FABRIC)
        return;
    for (int node_index = 0; node_index < builder->check->node_count; node_index++) {
        const struct node_result *result = &analysis->node_results[node_index];
        if (result->status != NODE_STATUS_SUSPECT || result->rule != RULE_UPLINK_LOAD)
            continue;
        struct flagged_node suspect =
            create_flagged_node(builder, analysis, node_index, result,
                                list_failed_peers(analysis, node_index, result, true));
        suspect.is_only_slow = true;
        suspect.cause = find_cause(SYMPTOM_SET(SYMPTOM_ON_CONCURRENT_RAILS, SYMPTOM_SLOW));
        list_tentative_suspect(builder, result->rule, suspect);
    }
}
