/* The status of each node in one stage whose groups are single nodes or pairs. stage_evaluation.c
 * recomputes it from all trials of the stage after every round.
 *
 * Terms:
 *   rail index      the index of a GPU among the job's GPUs on a node, in a stage that has a trial
 *                   for each GPU; 0 in any other stage
 *   peer            the other node of a pair; in statistics, a node of the same class
 *   reference peer  the peer of a failed trial, if it has passed with another node
 *   switch peer     a node of the same class on the same leaf switch or, over NVLink, in its clique
 *
 * Values, thresholds and baselines are in the unit of the test's metric. */
#pragma once

#include "policy/analysis/baseline_limits.h"
#include "policy/analysis/isolation_rule.h"

/* In ascending severity. */
enum node_status {
    NODE_STATUS_EXCLUDED,    /* does not participate in the stage */
    NODE_STATUS_PASSED,      /* has passed on every rail */
    NODE_STATUS_UNTESTED,    /* has no conclusive trial yet */
    NODE_STATUS_FAILED_ONCE, /* has one failed trial, which may be noise */
    NODE_STATUS_MARGINAL,    /* is below its limit, but not clearly worse than peers that passed */
    NODE_STATUS_SUSPECT,     /* fails, but the fault may be in an uplink or in its peers */
    NODE_STATUS_FAULTY,      /* fails on evidence that excludes uplinks and peers */
};

/* The status of a node and the evidence for it, on the node's worst rail. */
struct node_result {
    enum node_status status;
    enum isolation_rule rule; /* that gave `status`; RULE_NONE if `failure_count` is 0 */
    int rail_index;
    int failure_count;
    int reference_peer_count;      /* distinct ones, counted up to 2 */
    int same_switch_failure_count; /* failures with switch peers, reference peers or not */
    bool has_hard_failure;         /* repeated hangs, errors or wrong data */
    /* The trial to report: the latest hard failure if `has_hard_failure`, else the fastest slow
     * trial, else the single hard failure, else NO_INDEX. */
    int trial_index;

    /* The fastest slow trial. If there is none, the indexes are NO_INDEX and the values are 0. */
    int slow_trial_index;
    int step_index;              /* the step at which it is furthest below its limit */
    double best_value;           /* the node's best value at that step, with any peer */
    double missed_threshold;     /* 0 if it missed none */
    double missed_baseline;      /* 0 if it missed a threshold, or is only slower than its peers */
    bool is_threshold_never_met; /* no node of its class has ever reached `missed_threshold` */
    /* One has, with a value that is above `best_value` by more than healthy results vary. The
     * threshold is then not what is wrong. */
    bool is_threshold_attainable;
    bool has_met_threshold_before; /* the node's own history reaches `missed_threshold` */
    double peer_median;            /* of the peers that passed; 0 if there are none */
};

enum {
    /* A slow trial may be noise, so a fault needs more of them than of hard failures. */
    MIN_HARD_FAILURE_COUNT = 2,
    MIN_SLOW_TRIAL_COUNT = 3,
    MIN_REFERENCE_PEER_COUNT = 2,
    /* With fewer rounds of pairs, a minority of faulty nodes can make most nodes fail. */
    MIN_SITE_FAULT_PAIR_ROUND_COUNT = 3,
};

struct stage_analysis {
    const struct check *check;
    enum stage stage;
    int participant_count;
    struct node_result *node_results; /* by node index */
    /* More than half of the participants fail repeatedly against the limits that still apply.
     * Those for which has_own_evidence() holds do not count. */
    bool most_nodes_fail;

    struct baseline_limits baseline_limits;
    /* Most nodes failed against all limits, so `node_results` was computed without baselines. */
    bool ignore_baselines;

    /* Most nodes miss the threshold, so it identifies no faulty node, and `node_results` comes from
     * comparing the nodes with each other. Only then are the next two members set. */
    bool ignore_threshold;
    struct node_result *threshold_results;   /* by node index: the results with the threshold */
    struct node_result best_below_threshold; /* that of the fastest node that missed it */

    int rail_count, step_count;
    double *best_values;     /* by get_step_offset() */
    double *attained_values; /* by class and step: see threshold_attainment.h */
    double *solo_values;     /* by get_rail_offset(), or null: see concurrent_rails.h */
    bool *rail_passed;       /* by get_rail_offset() */
    bool *trial_passed;      /* by trial index; false for the trials of other stages */
    int *slow_step_indexes;  /* by trial index: the step at which a slow trial failed */
    /* The trials of node n are trial_indexes[i] for trial_offsets[n] <= i < trial_offsets[n+1]. */
    int *trial_indexes, *trial_offsets;
};

/* The rounds in which two nodes ran as a pair with a conclusive outcome. */
struct pair_history {
    int round_count;
    int failed_round_count; /* those with a failure on any rail */
};

/* Returns the position of a node's rail in an array by node and rail. */
static inline size_t get_rail_offset(const struct stage_analysis *analysis, int node_index,
                                     int rail_index)
{
    return (size_t)node_index * (size_t)analysis->rail_count + (size_t)rail_index;
}

/* Returns the position of a step in an array by node, rail and step. */
static inline size_t get_step_offset(const struct stage_analysis *analysis, int node_index,
                                     int rail_index, int step_index)
{
    return get_rail_offset(analysis, node_index, rail_index) * (size_t)analysis->step_count +
           (size_t)step_index;
}

/* Returns true if `node_index` has passed a trial on `rail_index`, with any peer. */
static inline bool has_passed_on_rail(const struct stage_analysis *analysis, int node_index,
                                      int rail_index)
{
    return analysis->rail_passed[get_rail_offset(analysis, node_index, rail_index)];
}

/* Returns the best value of `node_index` on `rail_index` at `step_index`, with any peer, or 0 if it
 * has completed no such trial. */
static inline double get_best_value(const struct stage_analysis *analysis, int node_index,
                                    int rail_index, int step_index)
{
    return analysis->best_values[get_step_offset(analysis, node_index, rail_index, step_index)];
}

/* Returns true if the groups of the analyzed stage are pairs, and not single nodes. */
static inline bool is_pair_stage(const struct stage_analysis *analysis)
{
    return get_stage(analysis->stage)->group_node_count == 2;
}

/* Returns the fraction by which healthy nodes may always differ in the stage of `analysis`. */
static inline double get_min_peer_margin(const struct stage_analysis *analysis)
{
    return get_stage(analysis->stage)->min_peer_margin;
}

/* Frees what `analysis` owns. It may be zeroed. */
void stage_analysis_free(struct stage_analysis *analysis);

/* Returns true if any node has exactly `status`. */
bool has_node_with_status(const struct stage_analysis *analysis, enum node_status status);

/* Returns true if `peer_index`, one node of `trial`, a failed trial of the stage, is a reference
 * peer for the other: it has passed on that rail and, if `trial` was only slow, has been clearly
 * faster. */
bool is_reference_peer(const struct stage_analysis *analysis, const struct trial *trial,
                       int peer_index);

/* Returns true if `node_index` met its limits on every rail, or missed them by no more than healthy
 * nodes vary. Being as fast as peers that are all far below the threshold does not suffice. */
bool is_healthy_in_stage(const struct stage_analysis *analysis, int node_index);

/* Returns true if the failure of `node_index` is its own however many other nodes fail: peers pass
 * with the same settings, and it has hard failures or misses a threshold that it used to meet. */
bool has_own_evidence(const struct stage_analysis *analysis, int node_index);

/* Counts the rounds in which `node_index` and `peer_index` ran as a pair. */
struct pair_history get_pair_history(const struct stage_analysis *analysis, int node_index,
                                     int peer_index);

/* Returns true if `node_index` and `peer_index` have the same class, and their NICs on `rail_index`
 * (or ALL_RAILS) are known to share a leaf switch. In a stage over NVLink, they must share a clique
 * instead. */
bool are_switch_peers(const struct stage_analysis *analysis, int node_index, int peer_index,
                      int rail_index);

/* Returns true if a delay before the next trial of `node_index` can change what happens to it. It
 * cannot after a hard failure, below a threshold that may be too high, beside another job, or if
 * the load of the test itself may be the cause. */
bool may_recover_after_delay(const struct stage_analysis *analysis, int node_index);

/* Returns the node that `node_index` was paired with in `trial`, or NO_INDEX if it ran alone. */
int get_trial_peer(const struct check *check, const struct trial *trial, int node_index);
