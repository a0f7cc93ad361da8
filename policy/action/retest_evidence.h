/* Decides whether the evidence on a suspect suffices to drain it, and if not, what it lacks. */
#pragma once

#include "policy/action/retest_state.h"

enum {
    /* A suspect must fail with this many, or with all that there are. */
    REQUIRED_REFERENCE_PEER_COUNT = 6,
    /* The fewest tested peers that cover a partition. A small one has few nodes on a switch. */
    MIN_COVERED_PEER_COUNT = 12,
    /* A failure that this many jobs have met, with no pass in between, is recurrent. */
    RECURRENT_FAILURE_CHECK_COUNT = 3,
    /* A node is busy if it is not free within this time. */
    PROMPT_WAIT_SECONDS = 300,
};

/* A node that could be a peer of the suspect. */
struct peer_candidate {
    const char *name;
    double wait_seconds;     /* until it is free, by the time limits of its jobs; 0 if it is idle */
    int shared_switch_count; /* with the suspect, as count_shared_switches() gives it */
    int distance;            /* from the suspect, in the order of names */
    bool is_before_suspect;  /* in that order */
    bool is_adjacent; /* if names follow the switches, it may have to be tested to find one */
    /* It has recently failed the suspect's stage, so the two may be behind one slow uplink. */
    bool has_similar_failure;
    bool is_behind_slow_uplink; /* a retest has found that as the cause of this failure */
    bool is_dispensable;        /* despite its similar failure, as it is busy */
    /* It is a suspect too, so it is a peer only where no other node can replace it. */
    bool is_suspect;
    bool is_quarantined;
    bool is_quarantined_elsewhere; /* and not as a suspect of the checked job */
};

enum switch_knowledge {
    SWITCH_UNKNOWN,       /* or no other node of its hardware type is on the suspect's switch */
    SWITCH_PEERS_UNKNOWN, /* its switch is known, but not which other nodes are on it */
    SWITCH_PEERS_KNOWN,   /* other nodes are on its switch, though perhaps no candidate is */
};

struct peer_candidate_list {
    struct peer_candidate *items;
    int count;
    enum switch_knowledge switch_knowledge;
    int tested_similar_count; /* the current value of `similar_peer_count` of the retest's state */
    /* Too few other nodes exist, so suspects are ordinary candidates, without `is_suspect`. */
    bool includes_suspects;
};

/* What a drain still requires, in the order in which a retest obtains it. */
enum evidence_gap {
    GAP_SAME_SWITCH_PEER,     /* a failure with a reference peer on the suspect's switch */
    GAP_SIMILAR_FAILURE_PEER, /* a test with each node that has failed like it */
    GAP_ADJACENT_PEER,        /* a test with the nodes whose names are next to its own */
    GAP_REFERENCE_PEERS,
    GAP_COVERAGE, /* tests with so many nodes that one of them is probably on its switch */
    GAP_DURATION, /* a failure after get_earliest_drain_time() */
    GAP_NONE,
};

/* Returns the first gap in the evidence of `state` at `now`. `timeout_seconds` is the Timeout
 * directive. */
enum evidence_gap find_evidence_gap(const struct retest_state *state,
                                    const struct peer_candidate_list *candidates, double now,
                                    double timeout_seconds);

/* Returns true if a test with `candidate` can help to close `gap` in `state`. */
bool can_peer_close_gap(const struct retest_state *state, const struct peer_candidate *candidate,
                        enum evidence_gap gap);

/* Returns the time from which the failure in `state` has lasted too long to be congestion. The
 * parameters are those of find_evidence_gap(). */
double get_earliest_drain_time(const struct retest_state *state,
                               const struct peer_candidate_list *candidates,
                               double timeout_seconds);

/* Returns true if RECURRENT_FAILURE_CHECK_COUNT jobs have met the failure in `state`. */
bool is_failure_recurrent(const struct retest_state *state);

/* Returns true if an uplink can explain the failure in `state`. */
bool may_be_uplink_fault(const struct retest_state *state);
