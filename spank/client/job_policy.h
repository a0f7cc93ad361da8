/* Distinguishes a job that waits for nodes from one that the site's policy prevents from starting.
 */
#pragma once

#include "spank/client/node_table.h"

/* Returns Slurm's reason for the pending job of `info`, as squeue prints it. It is valid as long as
 * `info` is. */
const char *get_pending_reason(const job_info_t *info);

/* Fails, with the reason in `error`, if the job of `info`, which nccl-check has submitted, is
 * pending for a reason other than scheduling order, or if verify_accounting_limits() fails. `table`
 * provides its partition and nodes. Succeeds for a job that is not pending. */
[[nodiscard]] bool verify_job_policy(const struct node_table *table, const job_info_t *info,
                                     struct error *error);
