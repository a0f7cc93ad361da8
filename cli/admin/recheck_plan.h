/* Chooses the partition and the peers with which recheck tests a node. */
#pragma once

#include "cli/admin/context.h"

/* Returns the partition in `context` in which to test `node`, or null if the node is in no
 * partition of slurm.conf. The result points into `context`. */
const char *choose_recheck_partition(const struct admin_context *context, const node_info_t *node);

/* Adds `node` to `required_nodes`. If `partition` can preempt, also adds the node's peers from
 * `table` and sets `*extra_node_count` to 0; otherwise sets it to the number of peers, which Slurm
 * is to choose. Fails if `partition` is null, or if the node cannot be tested now. */
[[nodiscard]] bool plan_recheck_job(const struct node_table *table, const node_info_t *node,
                                    const char *partition, struct strings *required_nodes,
                                    int *extra_node_count, struct error *error);
