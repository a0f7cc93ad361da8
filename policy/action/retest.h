/* The rules of a retest, which decides whether a suspect is faulty. It is a chain of jobs, each of
 * which checks the suspect with two further peers. Times are seconds since the epoch. */
#pragma once

#include "policy/action/retest_evidence.h"

enum {
    RETEST_PEER_COUNT = 2, /* in each job */
    MAX_RETEST_JOB_COUNT = 12,
    /* For all jobs of one retest together, and for all retests of a node that follow each other. */
    RETEST_QUARANTINE_SECONDS = 540,
    /* How long a job may wait for its nodes: one of the lowest priority, and one for a failure that
     * is likely to last, beyond the time limits of their jobs. */
    BACKGROUND_WAIT_SECONDS = 3600,
    RECURRENT_WAIT_SECONDS = 24 * 3600 - 300, /* a little under a day */
    MAX_RETEST_WAIT_SECONDS = 14 * 24 * 3600, /* as a job may have no time limit */
    /* The longest reservation, in which `recheck` tests a node that was drained. */
    MAX_QUARANTINE_SECONDS = RECURRENT_WAIT_SECONDS,
};

/* All that the next step of a retest depends on, besides its state. */
struct retest_inputs {
    const struct report *report; /* of the latest retest job, or of the check that flagged it */
    struct peer_candidate_list *candidates;
    double now;
    double timeout_seconds;      /* the Timeout directive */
    double suspect_wait_seconds; /* as in struct peer_candidate */
    double quarantine_end_time;  /* the latest that the suspect's quarantine may have */
    /* The suspect's entry in `report` may complete the evidence for a drain. */
    bool is_failure_conclusive;
    /* Any waiting job blocks other jobs here, as a preemption guard reserves its nodes. */
    bool has_wait_limit;
    /* Slurm rejects the jobs of a site's reservation that need a quarantined node. */
    bool is_in_site_reservation;
};

enum retest_decision { RETEST_RUN_JOB, RETEST_RELEASE_SUSPECT, RETEST_DRAIN_SUSPECT };

struct retest_plan {
    enum retest_decision decision;
    enum fault_domain fault_domain; /* of the original failure, after a release or a drain */
    const char *release_reason;     /* static text */
    bool has_passed;                /* the suspect is released as healthy */
    bool is_uplink_slow;            /* and has passed only with some of its peers */
    bool may_be_uplink_fault; /* it is drained, but no reference peer is on the suspect's switch */

    /* The next job. */
    const char *peers[RETEST_PEER_COUNT]; /* the candidates' strings */
    /* Unless it is empty, any two of these nodes replace `peers`. The caller frees it. */
    struct strings alternative_peers;
    bool has_flagged_peer; /* as in struct retest_state */
    bool is_background;    /* it has the lowest priority, and not the highest */
    double begin_time;
    int wait_seconds;                   /* from `begin_time` until it must have started */
    const char *quarantine_skip_reason; /* static text; null if the suspect is quarantined */
};

/* Returns what follows `state`, which includes the report of `inputs`. Sorts the candidates of
 * `inputs` by preference. */
struct retest_plan plan_retest(const struct retest_state *state,
                               const struct retest_inputs *inputs);
