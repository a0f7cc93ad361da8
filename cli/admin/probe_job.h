/* Probe jobs: the jobs that calibrate, scan, recheck and `doctor -p` run with srun. A probe job is
 * checked in its prolog like any other job, and its task returns the report. */
#pragma once

#include "cli/admin/context.h"
#include "policy/report/report.h"

/* It borrows all that it points to. */
struct probe_job {
    const char *partition;
    const struct strings *nodes; /* that the job requires; not empty */
    int extra_node_count;        /* chosen by Slurm; must be 0 if can_partition_preempt() */
    const char *reservation;     /* may be null */
    int wait_seconds;            /* for busy nodes; with 0, the nodes must be free */
    enum level level;            /* LEVEL_OFF: the job is not checked */
    bool may_drain;              /* otherwise the check is a dry run */
    const struct threshold_list *thresholds; /* replace the site's; may be null */
};

enum probe_outcome {
    PROBE_NOT_STARTED, /* the job did not get its nodes, or the command was interrupted */
    PROBE_REFUSED,     /* the site's policy rejects the job, or prevents it from starting */
    PROBE_STARTED,
};

struct probe_result {
    enum probe_outcome outcome;
    char *output;     /* the standard output of the tasks; "" if the job did not start */
    char *error_text; /* why the job did not start, or else srun's error messages; may be "" */
};

/* Runs the null-terminated `command` as `job`, with one task on each node, in the cluster of
 * `context`. Blocks until the job has ended. The caller frees the result. */
struct probe_result run_probe_job(const struct admin_context *context, const struct probe_job *job,
                                  const char *const *command);

/* Frees the strings of `result`. */
void probe_result_free(struct probe_result *result);

/* Runs `job` in the cluster of `context`, and returns the report of its check. If there is none,
 * returns a report whose verdict is unknown and whose summary says why. The caller frees it. */
struct report run_probe_check(const struct admin_context *context, const struct probe_job *job);
