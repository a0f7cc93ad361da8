/* The gate's children: the runner and its PMIx server, which run as the service user, and at times
 * nccl-check-discover. */
#pragma once

#include "common/subprocess.h"
#include "spank/gate/job_context.h"

struct child_processes {
    struct child_process runner, pmix_server;
    int output_fd; /* a memory file with the output of both */
    struct child_process discovery;
    bool was_start_attempted;
};

/* The initializer of a struct child_processes. */
#define NO_CHILD_PROCESSES                                                                         \
    {.runner.socket_fd = -1,                                                                       \
     .pmix_server.socket_fd = -1,                                                                  \
     .output_fd = -1,                                                                              \
     .discovery.socket_fd = -1}

/* Starts the children for `job`; the runner starts the workers. Only the first call does anything,
 * and later ones succeed. The error starts with this node's name. After a failure the runner may
 * be running. */
[[nodiscard]] bool start_children(struct child_processes *children, const struct job_context *job,
                                  struct error *error);

/* Returns "runner" or "PMIx server" for `child`, one of `children`. */
const char *get_child_name(const struct child_processes *children,
                           const struct child_process *child);

/* Kills and reaps `child`, one of `children` that has closed its socket or stopped responding.
 * Returns an error with its wait status and the first line of output: "n2: the runner was killed by
 * signal 11 (Segmentation fault)". */
struct error reap_failed_child(struct child_processes *children, struct child_process *child,
                               const struct job_context *job);

/* Kills the children, and thereby the workers, without waiting. */
void kill_children(struct child_processes *children);

/* Waits until all descendants have exited, so that the job finds its GPUs free, or until
 * `deadline`, a clock_now() value. Then removes their scratch directory. */
void reap_children(const struct job_context *job, double deadline);
