/* What a check must know about the nodes of its job. The data comes from slurm.conf where possible,
 * so that a job's start costs slurmctld neither a node table nor an RPC for each node. */
#pragma once

#include "common/error.h"
#include "policy/config/slurm_conf.h"
#include "runner/protocol/check_parameters.h"
#include "spank/client/topology.h"

/* Returns, for each of `names`, the value of `key` on its NodeName line in `conf`, or "". The
 * caller frees the list. */
struct strings get_configured_node_values(const struct slurm_conf *conf,
                                          const struct strings *names, const char *key);

struct job_node {
    int gpu_count;
    int cpu_count; /* 0 for a node that has GPUs in slurm.conf, as it is not queried */
    bool has_mig_instances;
};

/* Sets `*nodes` to an array with one item for each of `names`, which the caller frees.
 * `configured_gres` has their Gres values from get_configured_node_values(). Sends one RPC for each
 * node without GPUs there, such as a dynamic node. If one fails, `*nodes` is unchanged. */
[[nodiscard]] bool load_job_nodes(const struct strings *names,
                                  const struct strings *configured_gres, struct job_node **nodes,
                                  struct error *error);

/* Appends the nodes `names` to `parameters`. `nodes` is their result of load_job_nodes(), and
 * `leaf_switches` may be null. */
void add_check_nodes(struct check_parameters *parameters, const struct strings *names,
                     const struct job_node *nodes, const struct leaf_switch_map *leaf_switches);
