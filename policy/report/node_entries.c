/* Converts the nodes of a check to the inventory of its report. */
#include "policy/report/node_entries.h"

#include <string.h>

#include "policy/analysis/concurrent_rails.h"
#include "policy/analysis/uplink_analysis.h"

static bool are_nullable_texts_equal(const char *first, const char *second)
{
    return strcmp(or_empty(first), or_empty(second)) == 0;
}

static bool are_nics_equal(const struct nic *first, const struct nic *second)
{
    return strcmp(first->name, second->name) == 0 && first->rate_gbps == second->rate_gbps &&
           first->is_down == second->is_down && first->pcie_width == second->pcie_width &&
           first->pcie_speed_gtps == second->pcie_speed_gtps &&
           are_nullable_texts_equal(first->pci_address, second->pci_address) &&
           are_nullable_texts_equal(first->switch_name, second->switch_name);
}

static bool have_equal_nics(const struct node *first, const struct node *second)
{
    if (first->nic_count != second->nic_count)
        return false;
    for (int i = 0; i < first->nic_count; i++)
        if (!are_nics_equal(&first->nics[i], &second->nics[i]))
            return false;
    return true;
}

static void add_nics(struct inventory_entry *entry, const struct check *check, int node_index)
{
    const struct node *node = &check->nodes[node_index];
    entry->has_previous_nics = check->node_count > MAX_FULLY_LISTED_NODE_COUNT && node_index > 0 &&
                               node->nic_count > 0 && have_equal_nics(node, node - 1);
    for (int i = 0; !entry->has_previous_nics && i < node->nic_count; i++) {
        const struct nic *nic = &node->nics[i];
        *PUSH(entry->nics, entry->nic_count) = (struct nic_entry){
            .name = xstrdup(nic->name),
            .pci_address = copy_nullable_text(nic->pci_address),
            .rate_gbps = nic->rate_gbps,
            .is_down = nic->is_down,
            .pcie_width = nic->pcie_width,
            .pcie_speed_gtps = nic->pcie_speed_gtps,
            .switch_name = copy_nullable_text(nic->switch_name),
        };
    }
}

static void add_gpus(struct inventory_entry *entry, const struct check *check, int node_index)
{
    const struct node *node = &check->nodes[node_index];
    for (int i = 0; i < node->gpu_count; i++)
        *PUSH(entry->gpus, entry->gpu_count) = (struct gpu_entry){
            .slurm_index = node->gpus[i].slurm_index,
            .uuid = copy_nullable_text(node->gpus[i].uuid),
            .nic_name = copy_nullable_text(node->gpus[i].nic_name),
            .switch_name = copy_nullable_text(
                get_switch_name(&check->switches, get_switch_id(&node->topology, i))),
        };
}

/* Returns a copy of the failures in `prior`, or null if it has none. */
static struct prior_results *copy_prior_failures(const struct prior_results *prior)
{
    if (prior->failure_count == 0 && prior->failed_start_count == 0)
        return nullptr;
    struct prior_results failures = {.failed_start_count = prior->failed_start_count,
                                     .failures = prior->failures,
                                     .failure_count = prior->failure_count};
    struct prior_results *copy = xcalloc(1, sizeof *copy);
    schema_copy(&prior_results_schema, &failures, copy);
    return copy;
}

static unsigned collect_passed_node_stages(const struct check_analysis *analysis, int node_index)
{
    const struct start_record *start = &analysis->start_records[node_index];
    unsigned mask = 0;
    if (start->trial_index != NO_INDEX && start->failure_count == 0 &&
        !find_node_failing_cause(get_inventory_symptoms(analysis, node_index)))
        mask |= 1U << STAGE_START;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_analysis *per_node = get_stage_analysis(analysis, stage);
        /* In a small job, concurrent rails have nothing to be compared with but the collective. */
        bool is_contradicted = loads_all_nics(stage) && has_slow_collective(analysis->collectives);
        if (per_node && !is_contradicted && is_healthy_in_stage(per_node, node_index))
            mask |= 1U << stage;
    }
    return mask;
}

static void mark_passed_collective_stages(struct report *report,
                                          const struct check_analysis *analysis)
{
    const struct check *check = analysis->check;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (!get_collective_analysis(analysis, stage))
            continue;
        FOR_EACH_STAGE_TRIAL (trial_index, check, stage) {
            const struct trial *trial = &check->trials[trial_index];
            if (trial->outcome != OUTCOME_OK || trial->worst_step_index != NO_INDEX)
                continue;
            const struct group *group = get_trial_group(check, trial);
            for (int i = 0; i < group->node_count; i++)
                report->nodes[group->nodes[i]].passed_stages |= 1U << stage;
        }
    }
}

void add_node_entries(struct report *report, const struct check_analysis *analysis)
{
    bool most_nodes_regressed = have_most_nodes_regressed(analysis);
    for (int node_index = 0; node_index < analysis->check->node_count; node_index++) {
        const struct node *node = &analysis->check->nodes[node_index];
        struct inventory_entry *entry = PUSH(report->nodes, report->node_count);
        *entry = (struct inventory_entry){
            .name = xstrdup(node->name),
            .is_healthy = is_node_healthy(analysis, node_index),
            .has_shared_regression = most_nodes_regressed ||
                                     does_baseline_predate_shared_regression(analysis, node_index),
            .is_shared = is_node_shared(node),
            .is_contended = node->is_contended,
            .has_failed_start = analysis->start_records[node_index].failure_count > 0,
            .passed_stages = collect_passed_node_stages(analysis, node_index),
            .node_class = node->node_class,
            .gpu_model = copy_nullable_text(node->gpu_model),
            .nccl_version = copy_nullable_text(node->nccl_version),
            .driver_version = copy_nullable_text(node->driver_version),
            .network = copy_nullable_text(node->network),
            .prior = copy_prior_failures(&node->prior),
        };
        add_gpus(entry, analysis->check, node_index);
        add_nics(entry, analysis->check, node_index);
    }
    mark_passed_collective_stages(report, analysis);
}
