/* Construction and comparison of nodes. */
#include "policy/model/node.h"

#include <stdio.h>
#include <string.h>

struct node create_node(const char *name, int switch_id, int gpu_count)
{
    struct node node = {
        .name = xstrdup(name),
        .topology = create_node_topology(switch_id),
        .has_all_gpus = true,
        .installed_gpu_count = gpu_count,
        .gpu_count = gpu_count,
        .gpus = xcalloc((size_t)gpu_count, sizeof(struct gpu)),
        .gpu_model = xstrdup(""),
        .product_name = xstrdup(""),
        .nccl_version = xstrdup(""),
        .driver_version = xstrdup(""),
        .network = xstrdup(""),
        .nvlink_clique = xstrdup(""),
        .symptom_gpu_index = NO_INDEX,
    };
    for (int i = 0; i < gpu_count; i++)
        node.gpus[i].slurm_index = i;
    return node;
}

void node_free(struct node *node)
{
    for (int i = 0; i < node->gpu_count; i++) {
        free(node->gpus[i].uuid);
        free(node->gpus[i].nic_name);
        free(node->gpus[i].failed_nic_name);
    }
    for (int i = 0; i < node->nic_count; i++)
        nic_free(&node->nics[i]);
    free(node->gpus);
    free(node->nics);
    free(node->baselines);
    prior_results_free(&node->prior);
    free(node->name);
    free(node->gpu_model);
    free(node->product_name);
    free(node->nccl_version);
    free(node->driver_version);
    free(node->network);
    free(node->nvlink_clique);
}

/* Returns true if `node` has no NIC of the model of the fastest NIC of `other`. */
static bool lacks_fastest_nic_model(const struct node *node, const struct node *other)
{
    const struct nic *fastest = find_fastest_nic(other->nics, other->nic_count);
    if (!fastest || !fastest->pci_device_id)
        return false;
    for (int i = 0; i < node->nic_count; i++)
        if (strcmp(or_empty(node->nics[i].pci_device_id), fastest->pci_device_id) == 0)
            return false;
    return true;
}

bool have_same_hardware(const struct node *first, const struct node *second)
{
    if (first->gpu_count != second->gpu_count || first->has_all_gpus != second->has_all_gpus ||
        strcmp(first->gpu_model, second->gpu_model) != 0 ||
        strcmp(first->product_name, second->product_name) != 0)
        return false;
    for (int i = 0; i < first->gpu_count; i++)
        if (first->gpus[i].slurm_index != second->gpus[i].slurm_index)
            return false;
    /* If only one of them lacks the other's model, its NIC may have failed. */
    return !(lacks_fastest_nic_model(first, second) && lacks_fastest_nic_model(second, first));
}

bool is_node_shared(const struct node *node)
{
    return !node->has_all_gpus || node->is_contended ||
           symptom_set_contains(node->symptoms, SYMPTOM_GPU_IN_USE);
}

bool does_node_use_rdma(const struct node *node)
{
    return *node->network && !symptom_set_contains(node->symptoms, SYMPTOM_SOCKETS);
}

bool nodes_share_nvlink_clique(const struct node *first, const struct node *second)
{
    return *first->nvlink_clique && strcmp(first->nvlink_clique, second->nvlink_clique) == 0;
}

const struct nic *find_node_nic(const struct node *node, const char *name)
{
    int nic_index = find_nic_index(node->nics, node->nic_count, name);
    return nic_index < 0 ? nullptr : &node->nics[nic_index];
}

bool has_nic_name(const char *joined_names, const char *nic_name)
{
    for (const char *names = or_empty(joined_names); *names;) {
        size_t length = strcspn(names, "+");
        if (strncmp(names, nic_name, length) == 0 && nic_name[length] == '\0')
            return true;
        names += length + (names[length] == '+');
    }
    return false;
}

bool does_rail_use_nic(const struct node *node, int rail_index, const struct nic *nic)
{
    return has_nic_name(node->gpus[rail_index].nic_name, nic->name);
}

bool rails_may_share_link(const struct node *node, int first_rail_index, int second_rail_index)
{
    const char *first_names = node->gpus[first_rail_index].nic_name;
    const char *second_names = node->gpus[second_rail_index].nic_name;
    if (!first_names || !second_names || strcmp(first_names, second_names) == 0)
        return true;
    for (int i = 0; i < node->nic_count; i++) {
        if (!does_rail_use_nic(node, first_rail_index, &node->nics[i]))
            continue;
        for (int j = 0; j < node->nic_count; j++)
            if (nics_share_root_port(&node->nics[i], &node->nics[j]) &&
                does_rail_use_nic(node, second_rail_index, &node->nics[j]))
                return true;
    }
    return false;
}

struct short_string format_gpu_key(int index)
{
    struct short_string key;
    snprintf(key.text, sizeof key.text, "%d", index);
    return key;
}
