/* The evidence that a retest has collected on its suspect. Each retest job passes it to the next.
 * Times are seconds since the epoch. */
#pragma once

#include "policy/action/drain_record.h"

/* Why a node gets a retest. Only RETEST_FOR_FAILURE may quarantine it. */
enum retest_basis {
    RETEST_FOR_FAILURE,
    RETEST_FOR_WEAK_EVIDENCE, /* other traffic may have slowed it, or its check did not finish */
    RETEST_FOR_THRESHOLD,     /* it missed a threshold that its peers may not meet either */
};

/* It owns its strings. */
struct retest_state {
    char *suspect;
    struct failure_signature signature; /* of its latest failure */
    enum retest_basis basis;
    double start_time;
    int job_count;             /* of the jobs that have run */
    int uniform_failure_count; /* of the jobs in which all three nodes failed alike */
    /* The nodes with similar failures that it has not passed with, even if they are drained now. */
    int similar_peer_count;
    bool has_matched_peers; /* in some job the suspect was no worse than its peers */
    bool has_flagged_peer;  /* a peer of the job that carries this state may be faulty too */
    bool has_same_switch_reference_peer;
    /* The checks of other jobs that have flagged it since it last passed that stage, up to the one
     * that started the retest. For RETEST_FOR_FAILURE, slowness beside another job is left out. */
    int failed_check_count;
    int flagged_check_count;     /* like `failed_check_count`, but on any evidence and in any job */
    int64_t first_failure_time;  /* of those checks; 0 stands for `start_time` */
    int64_t quarantine_end_time; /* of the retest's first quarantine; 0 before that */
    /* The suspect and all peers so far, including those of the earlier checks. */
    struct strings tested_nodes;
    /* The peers that it failed with, and that passed with others: in the retest's jobs, and in the
     * earlier checks. */
    struct strings reference_peers, earlier_reference_peers;
};

extern const struct schema retest_state_schema;

/* Returns the state of a retest that starts at `now` for `suspect`, an entry of `report`. It
 * includes the failures in the node's history. The caller frees it. */
struct retest_state create_retest_state(const struct report *report,
                                        const struct flagged_entry *suspect,
                                        enum retest_basis basis, double now);

/* Adds to `state` what earlier retests of the same failure have found of its peers, according to
 * `record`, which is the suspect's. */
void restore_earlier_evidence(struct retest_state *state, const struct drain_record *record);

/* Returns true if a retest job that is queued for the suspect of `state` must be for a failure with
 * at least as much evidence as the new one in `report`. */
bool has_stronger_prior_failure(const struct report *report, const struct retest_state *state);

/* Adds `report`, which is that of the retest job that has just run, to `state`. */
void record_retest_job(struct retest_state *state, const struct report *report);

/* Returns true if `report` clears the suspect of `state`: it is healthy, in a check that has
 * repeated the test that it failed. */
bool has_suspect_passed(const struct retest_state *state, const struct report *report);

/* Returns true if `state` has a reference peer, even if only an earlier one. */
bool has_reference_peer(const struct retest_state *state);

/* Returns the reference peers in `state`, the earlier ones included. The caller frees the list. */
struct strings list_all_reference_peers(const struct retest_state *state);

/* Returns the time of the suspect's first failure in `state`. */
double get_first_failure_time(const struct retest_state *state);

/* Returns true if a fault of an uplink can make a node fail `stage`. */
bool can_stage_cross_uplinks(enum stage stage);

/* Returns a deep copy of `state`. The caller frees it. */
struct retest_state retest_state_copy(const struct retest_state *state);

/* Frees all that `state` owns, and zeroes it. */
void retest_state_free(struct retest_state *state);
