/* The recheck of one node that nccl-check has drained or quarantined.
 *
 * A drained node accepts no job, so it is first reserved and then undrained for its test. If the
 * command is killed in that state, the reservation keeps users off the node, and the next recheck
 * restores the drain. */
#pragma once

#include "cli/admin/context.h"
#include "policy/report/report.h"

/* In ascending order of precedence for the exit status. */
enum recheck_outcome {
    RECHECK_RESUMED,  /* it passed, and is in service */
    RECHECK_RELEASED, /* its quarantine has ended without a pass, as no retest job can run */
    RECHECK_UNTESTED, /* unchanged, without a conclusive test */
    RECHECK_FAILED,   /* unchanged: it failed, is flapping, or was drained by someone else */
};

struct recheck_options {
    bool is_forced;      /* also test a node that is flapping */
    double wait_seconds; /* for the peers of each test */
};

struct recheck_result {
    char *node_name;
    enum recheck_outcome outcome;
    char *reason;          /* of the outcome */
    struct report *report; /* null if no test was attempted */
    bool is_job_refused;   /* the site's policy has refused or blocked a job or a reservation */
};

/* Describes struct recheck_result as an item of "nodes" in the output of --json. */
extern const struct schema recheck_result_schema;

/* Returns true if nccl-check has drained `node`, or has quarantined it according to `table` and
 * nobody else has taken it out of service. */
bool is_removed_by_nccl_check(const struct node_table *table, const node_info_t *node);

/* Tests the node `node_name` with `options`, and resumes it if it passes. Reloads the node table of
 * `context`. Overwrites `result`, which the caller frees with schema_free(). Returns false, with
 * `result` zeroed, if the node is already in service; each failure is an outcome in `result`. */
bool recheck_node(struct admin_context *context, const struct recheck_options *options,
                  const char *node_name, struct recheck_result *result);
