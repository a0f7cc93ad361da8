/* Which nodes share a leaf switch, or a block of topology/block, according to Slurm. */
#pragma once

#include "common/error.h"
#include "common/name_index.h"
#include "policy/model/topology.h"

/* A zeroed map is empty. */
struct leaf_switch_map {
    struct switch_table switches;
    struct name_index switch_by_node; /* ids in `switches` */
};

/* Overwrites `map` with the leaf switches in the topology of `partition`, or in the default
 * topology if `partition` is null. The map is empty if Slurm has no such topology, and on failure.
 * Fails if an RPC or scontrol does. */
[[nodiscard]] bool load_leaf_switch_map(const char *partition, struct leaf_switch_map *map,
                                        struct error *error);

/* Returns the id of the leaf switch of `node_name`, or UNKNOWN_SWITCH if `map` is null or does not
 * contain the node. */
int get_leaf_switch(const struct leaf_switch_map *map, const char *node_name);

/* Returns Slurm's name of that switch, which `map` owns, or null in place of UNKNOWN_SWITCH. */
const char *get_leaf_switch_name(const struct leaf_switch_map *map, const char *node_name);

/* Frees the entries, and leaves `map` empty. */
void leaf_switch_map_free(struct leaf_switch_map *map);
