/* Copies the inventory of a response to the leader's node. */
#include "runner/inventory_record.h"

#include <sys/param.h>

/* A null or empty `value` is unknown, and keeps the earlier one. */
static void replace_text_if_known(char **text, const char *value)
{
    if (value && *value)
        replace_text(text, value);
}

void clear_start_symptoms(struct node *node)
{
    symptom_set_remove_all(&node->symptoms,
                           SYMPTOM_SET(SYMPTOM_FABRIC_NOT_READY, SYMPTOM_FABRIC_STARTING,
                                       SYMPTOM_DRIVER_MISMATCH, SYMPTOM_GPU_MISSING,
                                       SYMPTOM_GPU_FAULT, SYMPTOM_COMPUTE_PROHIBITED));
}

static void record_nics(struct node *node, const struct node_inventory *inventory)
{
    if (inventory->nic_count == 0)
        return;
    while (node->nic_count > 0)
        nic_free(&node->nics[--node->nic_count]);
    free(STEAL(node->nics));
    for (int i = 0; i < inventory->nic_count; i++)
        schema_copy(&nic_schema, &inventory->nics[i], PUSH(node->nics, node->nic_count));
}

/* Links can be asleep or still training, so the highest reading counts, and that of the NVLinks
 * only once a test has run. */
static void record_gpu(struct node *node, int local_gpu_index, enum stage stage,
                       const struct gpu_inventory *inventory)
{
    struct gpu *gpu = &node->gpus[local_gpu_index];
    gpu->slurm_index = inventory->slurm_index;
    gpu->pcie_width = MAX(gpu->pcie_width, inventory->pcie_width);
    if (stage != STAGE_START)
        gpu->active_nvlink_count = MAX(gpu->active_nvlink_count, inventory->active_nvlink_count);
    replace_text_if_known(&gpu->uuid, inventory->uuid);
    replace_text_if_known(&gpu->nic_name, inventory->nic_name);
    replace_text_if_known(&gpu->failed_nic_name, inventory->failed_nic_name);
    symptom_set_add_all(&node->symptoms, inventory->symptoms);
    if (symptom_set_contains(inventory->symptoms, SYMPTOM_ECC))
        node->symptom_gpu_index = local_gpu_index;
}

/* Until NCCL has routed a rail, any of the fastest NICs may carry it. */
static bool may_rail_use_nic(const struct node *node, int rail_index, const struct nic *nic)
{
    if (node->gpus[rail_index].nic_name)
        return does_rail_use_nic(node, rail_index, nic);
    return nic->selection == NIC_SELECTED &&
           nic->rate_gbps == find_fastest_nic(node->nics, node->nic_count)->rate_gbps;
}

/* Returns the distinct switches of the NICs of a rail, joined by "+", or null if any is unknown.
 * The caller frees the text. */
static char *format_rail_switches(const struct node *node, int rail_index)
{
    CLEANUP(strings_free) struct strings names = {};
    for (const struct nic *nic = node->nics; nic < node->nics + node->nic_count; nic++) {
        if (!may_rail_use_nic(node, rail_index, nic))
            continue;
        if (!nic->switch_name)
            return nullptr;
        if (!strings_contain(&names, nic->switch_name))
            strings_add(&names, xstrdup(nic->switch_name));
    }
    return strings_join(&names, "+");
}

static void record_rail_switches(struct check *check, struct node *node)
{
    for (int rail_index = 0; node->nic_count > 0 && rail_index < node->gpu_count; rail_index++) {
        AUTO_FREE char *name = format_rail_switches(node, rail_index);
        set_rail_switch(&node->topology, rail_index, intern_switch_name(&check->switches, name));
    }
}

void record_node_inventory(struct check *check, int node_index, enum stage stage,
                           const struct round_response *response)
{
    struct node *node = &check->nodes[node_index];
    const struct node_inventory *inventory = &response->node_inventory;
    replace_text_if_known(&node->gpu_model, inventory->gpu_model);
    replace_text_if_known(&node->product_name, inventory->product_name);
    replace_text_if_known(&node->nccl_version, inventory->nccl_version);
    replace_text_if_known(&node->driver_version, inventory->driver_version);
    replace_text_if_known(&node->nvlink_clique, inventory->nvlink_clique);
    replace_text_if_known(&node->network, response->network);
    record_nics(node, inventory);
    for (int i = 0; i < node->gpu_count; i++)
        record_gpu(node, i, stage, &response->gpus[i]);
    record_rail_switches(check, node);
}
