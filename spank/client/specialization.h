/* Slurm's core and memory specialization, which confines slurmd and its prologs. */
#pragma once

#include "policy/config/slurm_conf.h"

/* Returns those of `node_names` that `conf` gives a CoreSpecCount, a CpuSpecList or a MemSpecLimit,
 * a node once for each of these. The caller frees the list. */
struct strings list_specialized_nodes(const struct slurm_conf *conf,
                                      const struct strings *node_names);
