/* Parses the output of `scontrol show topology`. From Slurm 23.11 on, the RPC's reply is decoded by
 * a plugin that loads only in Slurm's own programs, so libslurm cannot be used. */
#include "spank/client/topology.h"

#include <string.h>
#include <unistd.h>

#include "common/subprocess.h"
#include "spank/client/hostlist.h"
#include "spank/client/node_table.h"

#define NODES_KEY " Nodes="

/* Allocates `*name`, or leaves it null if `partition` has the default topology. */
[[nodiscard]] static bool load_topology_name(const char *partition, char **name,
                                             struct error *error)
{
    if (!HAS_NAMED_TOPOLOGIES || !partition)
        return true;
    CLEANUP(partition_reply_free) partition_info_msg_t *partitions = nullptr;
    if (!load_partitions(&partitions, error))
        return false;
    const partition_info_t *info = find_partition(partitions, partition);
    if (info && get_topology_name(info))
        *name = xstrdup(get_topology_name(info));
    return true;
}

[[nodiscard]] static bool run_scontrol(const char *topology_name, struct subprocess_result *result,
                                       struct error *error)
{
    AUTO_FREE char *scontrol = format_slurm_command("scontrol");
    const char *arguments[] = {scontrol, "show", "topology", topology_name, nullptr};
    if (!run_subprocess(&(struct subprocess){arguments, environ, .captures_stderr = true}, result,
                        error))
        return false;
    /* Older releases exit with status 0 after a failed RPC. */
    if (result->wait_status == 0 && !strstr(result->stderr_text, "slurm_load_topo"))
        return true;
    return error_set(error, "scontrol show topology failed: %.*s",
                     (int)strcspn(result->stderr_text, "\n"), result->stderr_text);
}

/* If `line` describes a leaf switch or a block, maps its nodes to it. A node that is on
 * several keeps the first. */
static void add_leaf_switch(struct leaf_switch_map *map, const char *line)
{
    const char *nodes_key = strstr(line, NODES_KEY);
    if (!nodes_key || !(strstr(line, " Level=0 ") || starts_with(line, "BlockName=")))
        return;
    /* The line starts with SwitchName= or BlockName=. */
    const char *name_start = strchr(line, '=') + 1;
    AUTO_FREE char *switch_name = xstrndup(name_start, strcspn(name_start, " "));
    int switch_id = intern_switch_name(&map->switches, switch_name);
    const char *value = nodes_key + strlen(NODES_KEY);
    AUTO_FREE char *hostlist = xstrndup(value, strcspn(value, " "));
    CLEANUP(strings_free) struct strings names = hostlist_expand(hostlist);
    for (int i = 0; i < names.count; i++)
        if (name_index_find(&map->switch_by_node, names.items[i]) < 0)
            name_index_set(&map->switch_by_node, names.items[i], switch_id);
}

bool load_leaf_switch_map(const char *partition, struct leaf_switch_map *map, struct error *error)
{
    *map = (struct leaf_switch_map){};
    AUTO_FREE char *topology_name = nullptr;
    CLEANUP(subprocess_result_free) struct subprocess_result result = {};
    if (!load_topology_name(partition, &topology_name, error) ||
        !run_scontrol(topology_name, &result, error))
        return false;
    CLEANUP(strings_free) struct strings lines = strings_split(result.stdout_text, "\n");
    for (int i = 0; i < lines.count; i++)
        add_leaf_switch(map, lines.items[i]);
    return true;
}

int get_leaf_switch(const struct leaf_switch_map *map, const char *node_name)
{
    int switch_id = map ? name_index_find(&map->switch_by_node, node_name) : -1;
    return switch_id < 0 ? UNKNOWN_SWITCH : switch_id;
}

const char *get_leaf_switch_name(const struct leaf_switch_map *map, const char *node_name)
{
    return map ? get_switch_name(&map->switches, get_leaf_switch(map, node_name)) : nullptr;
}

void leaf_switch_map_free(struct leaf_switch_map *map)
{
    switch_table_free(&map->switches);
    name_index_free(&map->switch_by_node);
}
