/* The failures and warnings that follow from the nodes' inventories, without a failed test. */
#include "policy/report/inventory_failures.h"

static bool is_described_by_diff(const struct cause *cause, const struct inventory_diff *diff)
{
    return diff->description &&
           symptom_set_contains(get_required_symptoms(cause), diff->described_symptom);
}

static void add_inventory_fault(struct verdict_builder *builder, int node_index,
                                const struct cause *cause)
{
    const struct node *node = &builder->check->nodes[node_index];
    const struct inventory_diff *diff = &builder->analysis->inventory_diffs[node_index];
    bool is_from_diff = diff->description &&
                        !symptom_set_contains_any(node->symptoms, get_required_symptoms(cause));
    bool is_unconfirmed = is_from_diff && diff->is_unconfirmed;
    const char *reason = is_from_diff ? diff->description : cause->description;
    struct flagged_node flagged_node = {
        .node_index = node_index,
        .is_faulty = !is_unconfirmed,
        .cause = cause,
        .slurm_gpu_index = get_slurm_gpu_index(node, is_from_diff ? diff->local_gpu_index
                                                                  : node->symptom_gpu_index),
        .nic_name = is_from_diff ? diff->nic_name : nullptr,
        .reason = xstrdup(reason),
        .evidence = xstrdup(reason),
    };
    add_flagged_node(builder, is_unconfirmed ? RULE_INVENTORY_UNCONFIRMED : RULE_INVENTORY_FAULT,
                     flagged_node, (symptom_set){}, xformat("%s: %s", node->name, reason));
}

/* NCCL may hang if a rail is missing on some nodes, so it counts as a hard failure. */
static void add_switch_failure(struct verdict_builder *builder, int node_index)
{
    add_unattributed_failure(
        builder, RULE_SWITCH_DOWN,
        SYMPTOM_SET(SYMPTOM_SWITCH_DOWN, SYMPTOM_BETWEEN_PASSED_NODES, SYMPTOM_HARD_FAILURE),
        node_index,
        xformat("%s: %s, as on other nodes", builder->check->nodes[node_index].name,
                builder->analysis->inventory_diffs[node_index].description));
}

void evaluate_inventories(struct verdict_builder *builder)
{
    for (int node_index = 0; node_index < builder->check->node_count; node_index++) {
        const struct cause *cause =
            find_node_failing_cause(get_inventory_symptoms(builder->analysis, node_index));
        if (!cause || builder->analysis->start_records[node_index].failure_count > 0)
            continue;
        if (cause->owner == OWNER_FABRIC)
            add_switch_failure(builder, node_index);
        else
            add_inventory_fault(builder, node_index, cause);
    }
}

static void add_node_warning(struct verdict_builder *builder, const struct cause *cause,
                             int node_index)
{
    symptom_set symptoms = get_inventory_symptoms(builder->analysis, node_index);
    /* This excludes the causes that concern only traffic between nodes. */
    if (builder->check->node_count == 1)
        symptom_set_add(&symptoms, SYMPTOM_INTRA_NODE);
    if (!cause_matches(cause, symptoms))
        return;
    struct finding *finding = add_warning(builder, cause, node_index);
    const struct inventory_diff *diff = &builder->analysis->inventory_diffs[node_index];
    if (is_described_by_diff(cause, diff))
        strings_add(&finding->details,
                    xformat("%s: %s", builder->check->nodes[node_index].name, diff->description));
}

void add_inventory_warnings(struct verdict_builder *builder)
{
    for (const struct cause *cause = causes; cause < causes + cause_count; cause++) {
        if (cause->effect != CAUSE_WARNS)
            continue;
        for (int node_index = 0; node_index < builder->check->node_count; node_index++)
            add_node_warning(builder, cause, node_index);
    }
}
