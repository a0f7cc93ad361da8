/* Prevents the jobs that nccl-check submits from preempting other jobs. Slurm has no option for
 * that, but it preempts only for a job that is eligible while its nodes are busy. So a preemption
 * guard reserves the nodes, which keeps new jobs off them, and gives the job a dependency on the
 * end of the jobs that already run there. */
#pragma once

#include "spank/client/node_table.h"

/* Returns true if a job in `partition` of `table` could preempt or time-slice another job. */
bool can_partition_preempt(const struct node_table *table, const char *partition);

/* A zeroed guard is none. */
struct preemption_guard {
    char *reservation; /* its name */
    char *dependency;  /* the value of --dependency; "" if the nodes are idle */
};

/* Reserves `nodes` until `end_time` for root and `job_user`, which may be null, and fills the
 * zeroed `guard`. `table` provides the existing reservations. Fails if an RPC does; the reservation
 * then exists if guard->reservation is set, and the caller must end it. */
[[nodiscard]] bool create_preemption_guard(const struct node_table *table,
                                           const struct strings *nodes, const char *job_user,
                                           time_t end_time, struct preemption_guard *guard,
                                           struct error *error);

/* Returns true if one of `nodes` is in a site's maintenance reservation in `table`. The jobs of
 * such a reservation ignore the guard's. */
bool can_jobs_bypass_guard(const struct node_table *table, const struct strings *nodes);

/* Frees the strings of `guard`, and zeroes it. Does not end its reservation. */
void preemption_guard_free(struct preemption_guard *guard);

/* Returns the "afterany" dependency on those of `jobs` that run on any of `nodes`, or "" if there
 * are none. The caller frees it. */
NEVER_NULL char *format_dependency(const job_info_msg_t *jobs, const struct strings *nodes);
