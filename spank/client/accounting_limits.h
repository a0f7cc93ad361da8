/* Compares a pending job with the limits of its QOS and association. Slurm applies most of them
 * only when the job's nodes become free, which may be days after the submission. */
#pragma once

#include "spank/client/node_table.h"

/* Fails if a limit prevents the exclusive job of `info` from ever starting, or if the limits cannot
 * be read; `error` then names the limit and its value. `table` provides the job's partition and
 * nodes. Takes one RPC if the cluster enforces limits, and otherwise succeeds without any. */
[[nodiscard]] bool verify_accounting_limits(const struct node_table *table, const job_info_t *info,
                                            struct error *error);
