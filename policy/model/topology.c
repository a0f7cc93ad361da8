/* The names of switches, and the switch of each rail. */
#include "policy/model/topology.h"

#include <sys/param.h>

int intern_switch_name(struct switch_table *table, const char *name)
{
    if (!name || !*name)
        return UNKNOWN_SWITCH;
    int switch_id = name_index_find(&table->id_by_name, name);
    if (switch_id >= 0)
        return switch_id;
    name_index_set(&table->id_by_name, name, table->names.count);
    strings_add(&table->names, xstrdup(name));
    return table->names.count - 1;
}

const char *get_switch_name(const struct switch_table *table, int switch_id)
{
    return switch_id >= 0 && switch_id < table->names.count ? table->names.items[switch_id]
                                                            : nullptr;
}

void switch_table_free(struct switch_table *table)
{
    strings_free(&table->names);
    name_index_free(&table->id_by_name);
}

struct node_topology create_node_topology(int switch_id)
{
    return (struct node_topology){.node_switch_id = switch_id};
}

void set_rail_switch(struct node_topology *node, int rail_index, int switch_id)
{
    if (rail_index < 0 || rail_index >= MAX_RAIL_COUNT)
        return;
    while (node->rail_count <= rail_index)
        node->rail_switch_ids[node->rail_count++] = UNKNOWN_SWITCH;
    node->rail_switch_ids[rail_index] = switch_id;
}

int get_switch_id(const struct node_topology *node, int rail_index)
{
    if (node->node_switch_id != UNKNOWN_SWITCH || MAX(rail_index, 0) >= node->rail_count)
        return node->node_switch_id;
    if (rail_index != ALL_RAILS)
        return node->rail_switch_ids[rail_index];
    for (int i = 0; i < node->rail_count; i++)
        if (node->rail_switch_ids[i] == UNKNOWN_SWITCH)
            return UNKNOWN_SWITCH;
    return node->rail_switch_ids[0];
}

static bool is_same_switch(int first_switch_id, int second_switch_id)
{
    return first_switch_id != UNKNOWN_SWITCH && first_switch_id == second_switch_id;
}

/* At least 1, which stands for all rails of a node that has only Slurm's switch. */
static int count_compared_rails(const struct node_topology *first_node,
                                const struct node_topology *second_node)
{
    return MAX(MAX(first_node->rail_count, second_node->rail_count), 1);
}

int count_shared_switches(const struct node_topology *first_node,
                          const struct node_topology *second_node)
{
    int shared_count = 0;
    for (int i = 0; i < count_compared_rails(first_node, second_node); i++)
        shared_count += is_same_switch(get_switch_id(first_node, i), get_switch_id(second_node, i));
    return shared_count;
}

bool nics_share_switch(const struct node_topology *first_node, int first_rail_index,
                       const struct node_topology *second_node, int second_rail_index)
{
    if (first_rail_index == ALL_RAILS || second_rail_index == ALL_RAILS)
        return count_shared_switches(first_node, second_node) ==
               count_compared_rails(first_node, second_node);
    return is_same_switch(get_switch_id(first_node, first_rail_index),
                          get_switch_id(second_node, second_rail_index));
}
