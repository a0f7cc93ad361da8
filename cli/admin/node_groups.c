/* Groups a partition's idle nodes by hardware type and by job. */
#include "cli/admin/node_groups.h"

#include <sys/param.h>

/* With this limit, users' jobs never wait for more than a part of the idle nodes. */
enum { MAX_PROBE_NODE_COUNT = 64 };

bool node_may_have_gpus(const struct slurm_conf *conf, const node_info_t *node)
{
    return get_node_gpu_count(node) > 0 || !slurm_conf_has_gpu_gres(conf);
}

/* Returns the group whose nodes have the same GPU GRES as `node`, which it adds if necessary. */
static struct strings *find_or_add_group(struct node_group_list *groups,
                                         const struct node_table *table, const node_info_t *node)
{
    for (int i = 0; i < groups->count; i++)
        if (nodes_have_same_gres(node, node_table_find_node(table, groups->items[i].items[0])))
            return &groups->items[i];
    return PUSH(groups->items, groups->count);
}

struct node_group_list group_idle_nodes_by_gres(const struct admin_context *context,
                                                const char *partition)
{
    const struct node_table *table = &context->table;
    CLEANUP(strings_free)
    struct strings reserved_nodes = list_reserved_nodes(
        &table->reservations, RESERVATION_SITE | RESERVATION_QUARANTINE | RESERVATION_JOB);
    struct node_group_list groups = {};
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (node_is_in_partition(node, partition) && node_can_run_own_job(node) &&
            node_is_idle(node) && !strings_contain(&reserved_nodes, node->name) &&
            node_may_have_gpus(&context->conf, node))
            strings_add(find_or_add_group(&groups, table, node), xstrdup(node->name));
    }
    return groups;
}

int get_max_probe_node_count(const struct node_table *table, const char *partition)
{
    return MAX(MIN(get_partition_max_nodes(table, partition), MAX_PROBE_NODE_COUNT), 1);
}

struct node_group_list split_into_probe_jobs(const struct node_table *table, const char *partition,
                                             const struct strings *nodes)
{
    int max_node_count = get_max_probe_node_count(table, partition);
    int job_count = (nodes->count + max_node_count - 1) / max_node_count;
    struct node_group_list groups = {};
    for (int i = 0; i < job_count; i++) {
        int first_index = nodes->count * i / job_count,
            end_index = nodes->count * (i + 1) / job_count;
        *PUSH(groups.items, groups.count) =
            strings_copy(&(struct strings){nodes->items + first_index, end_index - first_index});
    }
    return groups;
}
