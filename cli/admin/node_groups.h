/* Selects the nodes for probe jobs. */
#pragma once

#include "cli/admin/context.h"
#include "policy/report/calibration.h"

/* Returns true if `node` has GPUs, or if `conf` configures no GPU GRES at all, so that any node
 * may have some. */
bool node_may_have_gpus(const struct slurm_conf *conf, const node_info_t *node);

/* Returns the idle GPU nodes of `partition` in `context` that can run a job and are in no
 * reservation, with one group for each distinct GPU GRES. No group is empty. The caller frees the
 * result. */
struct node_group_list group_idle_nodes_by_gres(const struct admin_context *context,
                                                const char *partition);

/* Returns the largest node count of a probe job in `partition` of `table`, which is at least 1. */
int get_max_probe_node_count(const struct node_table *table, const char *partition);

/* Splits `nodes` into the fewest groups of nearly equal size that each fit in one probe job in
 * `partition` of `table`. No group is empty. The caller frees the result. */
struct node_group_list split_into_probe_jobs(const struct node_table *table, const char *partition,
                                             const struct strings *nodes);
