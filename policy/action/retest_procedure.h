/* One check's part in a suspect's retest: it quarantines the suspect and submits the next retest
 * job, or releases the suspect, or makes it a faulty node. A retest job runs no code of its own. It
 * carries the retest's state, and its prolog checks it and runs this procedure again. */
#pragma once

#include "policy/action/node_removal.h"

enum retest_step {
    RETEST_LOAD_QUEUED_JOBS,
    RETEST_FIND_QUEUED_JOB,
    /* If the suspect has a retest job already: */
    RETEST_CANCEL_STALLED_JOB,
    RETEST_HANDLE_CANCELLATION,
    /* Otherwise, or if that job is replaced: */
    RETEST_LOAD_TOPOLOGY,
    RETEST_LOAD_PEERS,
    RETEST_APPLY_PLAN,
    RETEST_QUARANTINE,
    RETEST_SUBMIT_JOB,
    RETEST_HANDLE_SUBMISSION,
    /* If the retest ends without a drain: */
    RETEST_RELEASE,
    RETEST_HANDLE_RELEASE,
    /* Always: */
    RETEST_SAVE_DRAIN_RECORD,
    RETEST_END_PREEMPTION_GUARD,
    RETEST_DONE,
};

struct retest_procedure {
    enum retest_step step;
    struct retest_state state;        /* including the checked job, if that is a retest job */
    struct strings job_nodes;         /* of the next job: the suspect and its peers */
    struct strings alternative_peers; /* as in struct retest_plan */
    double begin_time;                /* of the next job, in seconds since the epoch */
    int wait_seconds;                 /* as in struct retest_plan */
    bool is_background;               /* likewise */
    struct node_removal quarantine;
    struct drain_record record; /* the suspect's */
    bool is_record_loaded, is_record_changed;
    char *stall_reason;             /* why the suspect's queued job cannot run, or null */
    char *release_reason;           /* why the retest ends without a drain */
    enum fault_domain fault_domain; /* of the suspect's failure, if it is released */
};

/* Returns the procedure for a check whose `report` has flagged `suspect` at `now`, in seconds since
 * the epoch. The caller frees it. */
struct retest_procedure start_retest(const struct report *report,
                                     const struct flagged_entry *suspect, enum retest_basis basis,
                                     double now);

/* Returns the procedure for a retest job that carried `state` and has `report`. The caller frees
 * it. */
struct retest_procedure continue_retest(const struct retest_state *state,
                                        const struct report *report);

/* Makes `procedure` skip to the release of its suspect, with a copy of `reason`. */
void abort_retest(struct retest_procedure *procedure, const char *reason);

/* Runs the next step of `procedure` in `context`, whose snapshot must have the nodes unless the
 * procedure was aborted. Returns true once it has finished. */
bool advance_retest(const struct procedure_context *context, struct retest_procedure *procedure);

/* Frees all that `procedure` owns, and zeroes it. */
void retest_procedure_free(struct retest_procedure *procedure);
