/* A snapshot of Slurm's nodes, partitions and reservations, and predicates on its nodes. */
#pragma once

#include "common/name_index.h"
#include "spank/client/compat.h"
#include "spank/client/reservation.h"

/* A zeroed table is empty, and may only be loaded or freed. */
struct node_table {
    node_info_msg_t *nodes; /* an entry's name is null if the node was deleted or is hidden */
    partition_info_msg_t *partitions;
    struct reservation_list reservations;
    struct name_index index_by_name; /* into nodes->node_array */
};

/* Replaces the content of `table` with the cluster's current state, which invalidates all pointers
 * into it. This takes three RPCs, and is expensive on a large cluster. If one fails, `table` is
 * unchanged. */
[[nodiscard]] bool load_node_table(struct node_table *table, struct error *error);

/* Frees the content of `table`, and leaves it empty. */
void node_table_free(struct node_table *table);

/* Loads the node `name` as the only entry of `*reply`, which the caller frees with
 * node_reply_free(). Fails if the RPC does, or if there is no such node. */
[[nodiscard]] bool load_node(const char *name, node_info_msg_t **reply, struct error *error);

/* Frees `*reply`, which may be null, and sets it to null. For CLEANUP(). */
void node_reply_free(node_info_msg_t **reply);

/* Loads all partitions into `*reply`, which the caller frees with partition_reply_free(). Fails if
 * the RPC does. */
[[nodiscard]] bool load_partitions(partition_info_msg_t **reply, struct error *error);

/* Frees `*reply`, which may be null, and sets it to null. For CLEANUP(). */
void partition_reply_free(partition_info_msg_t **reply);

/* Returns the node `name` of `table`, or null. */
const node_info_t *node_table_find_node(const struct node_table *table, const char *name);

/* Returns the partition `name` of `partitions`, or null. */
const partition_info_t *find_partition(const partition_info_msg_t *partitions, const char *name);

/* Returns the MaxNodes of `partition` in `table`, at most INT_MAX; 0 if the partition does not
 * exist or is not up. */
int get_partition_max_nodes(const struct node_table *table, const char *partition);

/* Returns the sorted names of the nodes of `partition` in `table` that have the same GPU GRES as
 * the node `name`, itself included; none if there is no such node. The caller frees the list. */
struct strings list_nodes_with_same_gres(const struct node_table *table, const char *name,
                                         const char *partition);

/* Returns true if `node`, from a node table, has a name and belongs to `partition`. */
bool node_is_in_partition(const node_info_t *node, const char *partition);

/* Returns true unless `node` is DOWN, FUTURE, DRAIN or FAIL. */
bool node_is_in_service(const node_info_t *node);

/* Returns true if `node` responds, and is not powered down, powering down or due for a reboot. A
 * job on such a node does not make Slurm start a cloud node. */
bool node_is_responsive(const node_info_t *node);

/* Returns true unless a single GPU of `node` is drained, which is possible from Slurm 26.11 on. */
bool node_has_all_gpus(const node_info_t *node);

/* Returns true if `node` is in service, is responsive, and has all its GPUs. */
bool node_can_run_own_job(const node_info_t *node);

/* Returns true if the base state of `node` is IDLE, whatever its flags. */
bool node_is_idle(const node_info_t *node);

/* Returns true if `first` and `second` have the same GPU types and counts in their Gres. */
bool nodes_have_same_gres(const node_info_t *first, const node_info_t *second);

/* Returns the value of --gres that requests all GPUs of `node`, or "". The caller frees it. */
NEVER_NULL char *format_node_gpu_gres(const node_info_t *node);

/* Returns the number of GPUs in the Gres of `node`. */
int get_node_gpu_count(const node_info_t *node);

/* Returns the number of GPUs in `gres`, such as "gpu:h100:8(S:0-1),nic:2", which may be null. */
int count_gres_gpus(const char *gres);
