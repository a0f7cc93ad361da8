/* Whether the workers of each node run, and the rules that classify a node whose workers do not.
 *
 * An attempt to start them may span several rounds, as a round only waits for it for a time. */
#pragma once

#include "policy/analysis/isolation_rule.h"
#include "policy/model/check.h"

enum {
    /* After this many consecutive failed attempts, a node is left out of the check. */
    MAX_START_FAILURE_COUNT = 2,
    /* The same after this many test rounds that its workers have aborted. */
    MAX_ABORTED_ROUND_COUNT = 2,
};

/* What follows for a node whose workers do not run. */
enum start_result {
    START_RESULT_UNKNOWN,   /* the verdict "unknown" */
    START_RESULT_TENTATIVE, /* the same, but the node is a suspect, and so gets a retest job */
    START_RESULT_SUSPECT,
    START_RESULT_FAULTY,
};

/* The state of one node's workers. Times are seconds, from the start of the check if absolute. */
struct start_record {
    /* The attempts since its last successful one, a pending one included; or at least
     * MAX_START_FAILURE_COUNT if `has_aborted`. So it is 0 if the workers run. */
    int failure_count;
    int hard_failure_count; /* the attempts that ended in an error */
    bool is_pending;        /* the latest attempt has neither succeeded nor failed */
    /* A worker ended a test without a result, as by a crash, in MAX_ABORTED_ROUND_COUNT rounds. */
    bool has_aborted;
    int aborted_round_count, last_aborted_round_index;
    /* The latest start, or the last aborted trial if `has_aborted`; or NO_INDEX. */
    int trial_index;
    double attempt_start_time;
    double attempt_seconds; /* from `attempt_start_time` to the end of `trial_index` */
    bool has_started;       /* any attempt has succeeded */
    double start_seconds;   /* the longest of those attempts */

    /* apply_start_rules() sets these if `failure_count` is positive. */
    enum isolation_rule rule;
    enum start_result result;
};

/* What the start rules know about all nodes of a check. */
struct start_summary {
    int failed_node_count; /* those with a positive `failure_count` */
    /* The longest successful start of a node in persistence mode. 0 if there is none. */
    double reference_start_seconds;
};

/* Returns a record for each node of `check`. The caller frees the array. */
struct start_record *collect_start_records(const struct check *check);

/* Resets each of `records`, those of `check`, whose pending attempt is a restart that the end of
 * the check has interrupted, and that is no evidence of a hang. */
void discard_interrupted_restarts(const struct check *check, struct start_record *records);

/* Returns the summary of `records`, those of `check`. */
struct start_summary summarize_starts(const struct check *check,
                                      const struct start_record *records);

/* Sets `rule` and `result` in `record`, that of the node at `node_index` of `check`, whose
 * `failure_count` is positive. `symptoms` are those of the node and its latest start. */
void apply_start_rules(const struct check *check, const struct start_summary *summary,
                       int node_index, symptom_set symptoms, struct start_record *record);

/* Returns true if `node` has a condition that may end within Timeout: after a boot the NVLink
 * fabric may be late, and after a job a GPU may still be resetting. */
bool has_transient_start_symptom(const struct node *node);

/* Returns true if the NVLink fabric of `node` was not ready at its latest start. */
bool is_waiting_for_fabric(const struct node *node);

/* Returns true if the workers of the node of `record` have started, and can take part in tests. */
static inline bool are_workers_available(const struct start_record *record)
{
    return record->has_started && record->failure_count == 0;
}
