/* The RPCs that read nodes and partitions, and the interpretation of node states and GRES. */
#include "spank/client/node_table.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "spank/client/hostlist.h"

bool load_partitions(partition_info_msg_t **reply, struct error *error)
{
    return slurm_load_partitions(0, reply, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS ||
           error_set(error, "cannot read the partitions: slurm_load_partitions: %s",
                     get_slurm_error_text());
}

void partition_reply_free(partition_info_msg_t **reply)
{
    slurm_free_partition_info_msg(*reply);
    *reply = nullptr;
}

bool load_node(const char *name, node_info_msg_t **reply, struct error *error)
{
    if (slurm_load_node_single(reply, (char *)name, SHOW_ALL) != SLURM_SUCCESS)
        return error_set(error, "cannot read node %s: slurm_load_node_single: %s", name,
                         get_slurm_error_text());
    if ((*reply)->record_count > 0 && (*reply)->node_array->name)
        return true;
    node_reply_free(reply);
    return error_set(error, "%s: no such node", name);
}

void node_reply_free(node_info_msg_t **reply)
{
    slurm_free_node_info_msg(*reply);
    *reply = nullptr;
}

bool load_node_table(struct node_table *table, struct error *error)
{
    CLEANUP(node_table_free) struct node_table loaded = {};
    if (!load_reservations(&loaded.reservations, error))
        return false;
    if (slurm_load_node(0, &loaded.nodes, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return error_set(error, "cannot read the nodes: slurm_load_node: %s",
                         get_slurm_error_text());
    if (!load_partitions(&loaded.partitions, error))
        return false;
    slurm_populate_node_partitions(loaded.nodes, loaded.partitions);
    for (uint32_t i = 0; i < loaded.nodes->record_count; i++)
        if (loaded.nodes->node_array[i].name)
            name_index_set(&loaded.index_by_name, loaded.nodes->node_array[i].name, (int)i);
    node_table_free(table);
    *table = STEAL(loaded);
    return true;
}

void node_table_free(struct node_table *table)
{
    partition_reply_free(&table->partitions);
    node_reply_free(&table->nodes);
    name_index_free(&table->index_by_name);
    reservation_list_free(&table->reservations);
}

const node_info_t *node_table_find_node(const struct node_table *table, const char *name)
{
    int index = name_index_find(&table->index_by_name, name);
    return index < 0 ? nullptr : &table->nodes->node_array[index];
}

const partition_info_t *find_partition(const partition_info_msg_t *partitions, const char *name)
{
    for (uint32_t i = 0; i < partitions->record_count; i++)
        if (strcmp(partitions->partition_array[i].name, name) == 0)
            return &partitions->partition_array[i];
    return nullptr;
}

int get_partition_max_nodes(const struct node_table *table, const char *partition)
{
    const partition_info_t *info = find_partition(table->partitions, partition);
    return info && info->state_up == PARTITION_UP ? (int)MIN(info->max_nodes, INT_MAX) : 0;
}

struct strings list_nodes_with_same_gres(const struct node_table *table, const char *name,
                                         const char *partition)
{
    struct strings names = {};
    const node_info_t *reference = node_table_find_node(table, name);
    for (uint32_t i = 0; reference && i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (node_is_in_partition(node, partition) && nodes_have_same_gres(node, reference))
            strings_add(&names, xstrdup(node->name));
    }
    sort_host_names(&names);
    return names;
}

bool node_is_in_partition(const node_info_t *node, const char *partition)
{
    CLEANUP(strings_free) struct strings names = strings_split(or_empty(node->partitions), ",");
    return node->name && strings_contain(&names, partition);
}

bool node_is_in_service(const node_info_t *node)
{
    uint32_t base_state = node->node_state & NODE_STATE_BASE;
    return base_state != NODE_STATE_DOWN && base_state != NODE_STATE_FUTURE &&
           !(node->node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL));
}

bool node_is_responsive(const node_info_t *node)
{
    const uint32_t unresponsive_flags = NODE_STATE_NO_RESPOND | NODE_STATE_POWERED_DOWN |
                                        NODE_STATE_POWERING_DOWN | NODE_STATE_REBOOT_REQUESTED;
    return !(node->node_state & unresponsive_flags);
}

bool node_has_all_gpus(const node_info_t *node)
{
    return !(node->node_state & NODE_STATE_DEGRADED);
}

bool node_can_run_own_job(const node_info_t *node)
{
    return node_is_in_service(node) && node_is_responsive(node) && node_has_all_gpus(node);
}

bool node_is_idle(const node_info_t *node)
{
    return (node->node_state & NODE_STATE_BASE) == NODE_STATE_IDLE;
}

/* Returns the GPU entries of `gres` without their socket affinity: "gpu:h100:8" for
 * "gpu:h100:8(S:0-1),nic:2". */
static struct strings list_gpu_entries(const char *gres)
{
    CLEANUP(strings_free) struct strings entries = strings_split(or_empty(gres), ",(");
    struct strings gpu_entries = {};
    for (int i = 0; i < entries.count; i++)
        if (starts_with(entries.items[i], "gpu:"))
            strings_add(&gpu_entries, xstrdup(entries.items[i]));
    return gpu_entries;
}

bool nodes_have_same_gres(const node_info_t *first, const node_info_t *second)
{
    CLEANUP(strings_free) struct strings first_entries = list_gpu_entries(first->gres);
    CLEANUP(strings_free) struct strings second_entries = list_gpu_entries(second->gres);
    for (int i = 0; i < first_entries.count; i++)
        if (!strings_contain(&second_entries, first_entries.items[i]))
            return false;
    return first_entries.count == second_entries.count;
}

char *format_node_gpu_gres(const node_info_t *node)
{
    CLEANUP(strings_free) struct strings entries = list_gpu_entries(node->gres);
    return strings_join(&entries, ",");
}

int get_node_gpu_count(const node_info_t *node)
{
    return count_gres_gpus(node->gres);
}

int count_gres_gpus(const char *gres)
{
    CLEANUP(strings_free) struct strings entries = list_gpu_entries(gres);
    int gpu_count = 0;
    for (int i = 0; i < entries.count; i++) {
        /* An entry without a count, such as "gpu:h100", is one GPU. */
        const char *last_field = strrchr(entries.items[i], ':') + 1;
        gpu_count += isdigit((unsigned char)*last_field) ? (int)strtol(last_field, nullptr, 10) : 1;
    }
    return gpu_count;
}
