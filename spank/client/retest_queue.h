/* The retest jobs in Slurm's queue. A function with an `error` fails if an RPC does. */
#pragma once

#include "policy/config/directives.h"
#include "spank/client/job.h"
#include "spank/client/node_table.h"

struct retest_list {
    job_info_msg_t *reply;
    const job_info_t **items; /* they point into `reply` */
    int count;
};

/* Overwrites `list` with the pending and running retest jobs of the JobUser of `settings`. Also
 * fails if that user does not exist. On failure `list` is empty. */
[[nodiscard]] bool load_retests(const struct settings *settings, struct retest_list *list,
                                struct error *error);

/* Frees the content of `list`, and leaves it empty. */
void retest_list_free(struct retest_list *list);

/* Returns the last retest job of `node_name` in `list`, or null. */
const job_info_t *find_retest(const struct retest_list *list, const char *node_name);

/* Fails, with the reason in `error`, if the pending job `retest` cannot start: it requires a node
 * that is out of service in `table`, or verify_job_policy() fails. */
[[nodiscard]] bool verify_retest_can_run(const struct node_table *table, const job_info_t *retest,
                                         struct error *error);

/* Cancels the pending retest jobs of `node_name` in `list`, and ends their preemption guards. */
[[nodiscard]] bool cancel_retests(const struct retest_list *list, const char *node_name,
                                  struct error *error);

/* Recomputes the dependency of each pending retest job of the JobUser of `settings`. Call it after
 * a requeue: a retest job that depends on the requeued job would otherwise wait for the end of its
 * next attempt, which runs on other nodes. */
[[nodiscard]] bool refresh_retest_dependencies(const struct settings *settings,
                                               struct error *error);
