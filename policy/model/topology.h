/* Network topology: which NICs are attached to the same leaf switch.
 *
 * A NIC is identified by its node's `struct node_topology` and a rail index. There are two sources.
 * Slurm's topology gives one switch for all NICs of a node, and has precedence. Discovery gives a
 * switch for each NIC. Callers must use these functions and not the struct's fields. */
#pragma once

#include "common/name_index.h"
#include "common/string_list.h"

enum {
    UNKNOWN_SWITCH = -1, /* as a switch id: neither source has a switch */
    ALL_RAILS = -1,      /* as a rail index: the question is about every NIC of the node */
    MAX_RAIL_COUNT = 32,
};

/* Assigns ids, from 0, to the names of switches. A zeroed table is empty. */
struct switch_table {
    struct strings names; /* by id */
    struct name_index id_by_name;
};

/* Returns the id of the switch `name` in `table`, and adds a copy of `name` if it is new. Returns
 * UNKNOWN_SWITCH if `name` is null or empty. */
int intern_switch_name(struct switch_table *table, const char *name);

/* Returns the name of `switch_id`, which `table` owns, or null if `table` has no such id. */
const char *get_switch_name(const struct switch_table *table, int switch_id);

/* Frees the entries, and leaves `table` empty. */
void switch_table_free(struct switch_table *table);

/* The switches that one node's NICs are attached to. A value type that owns no memory. */
struct node_topology {
    int node_switch_id; /* from Slurm, or UNKNOWN_SWITCH */
    int rail_count;     /* of the valid items of `rail_switch_ids` */
    int rail_switch_ids[MAX_RAIL_COUNT];
};

/* Returns the topology of a node that Slurm has on the leaf switch `switch_id`, a non-negative
 * number that is unique among the compared nodes, or UNKNOWN_SWITCH. */
struct node_topology create_node_topology(int switch_id);

/* Records that the NIC of `node` on `rail_index` was discovered on `switch_id`. Call it for each
 * rail, with UNKNOWN_SWITCH if nothing was discovered. It changes no result for a node whose switch
 * Slurm knows. A `rail_index` that is not below MAX_RAIL_COUNT is ignored. */
void set_rail_switch(struct node_topology *node, int rail_index, int switch_id);

/* Returns the id of the switch of `node`'s NIC on `rail_index`, or UNKNOWN_SWITCH. For ALL_RAILS it
 * is that of rail 0, provided that every rail's is known. For serialization and sorting; to compare
 * two NICs, use nics_share_switch(). */
int get_switch_id(const struct node_topology *node, int rail_index);

/* Returns true if the NIC of `first_node` on `first_rail_index` and the NIC of `second_node` on
 * `second_rail_index` are known to be on one leaf switch, so that traffic between them crosses no
 * uplink. Returns false if either switch is unknown. If a rail index is ALL_RAILS, that must hold
 * for each rail and the same rail of the other node. */
bool nics_share_switch(const struct node_topology *first_node, int first_rail_index,
                       const struct node_topology *second_node, int second_rail_index);

/* Returns the number of rails on which `first_node` and `second_node` share a switch, which is at
 * least 1 if Slurm has them on one. It ranks peers when the relevant rail is not known. */
int count_shared_switches(const struct node_topology *first_node,
                          const struct node_topology *second_node);
