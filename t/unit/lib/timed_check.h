/* Runs the real planner against a simulated clock, with the start and setup times of real hardware.
 * The report is stored in the fixture, for its assertions. Nodes are n1, n2 and so on, all on one
 * switch, and have the fixture's thresholds; `rail` has its own at two sizes. */
#pragma once

#include "t/unit/lib/fixture.h"

enum { TIMED_NODE_COUNT = 5, DEFAULT_TIMEOUT_SECONDS = 60 };

/* How one node differs from the others. Times are in seconds; 0 is the job's. */
struct timed_node {
    double start_seconds; /* INFINITY for a start that never ends */
    bool is_slow_in_nccl; /* a pending start is outside the driver */
    enum outcome start_outcome;
    double recovery_time;      /* if positive, later attempts ignore `start_outcome` */
    double setup_seconds;      /* of each of its communicators */
    double step_seconds;       /* of each step on a rail; 0 is 0.03 */
    double rail_delay_seconds; /* by which each rail measures later than the one before it */
    symptom_set symptoms;
    int prior_failed_start_count;
    unsigned prior_fault_stages; /* in which an earlier check has found a hard failure */
    bool is_contended;

    unsigned fault_stages; /* as in struct fault; the next two members apply in them */
    enum outcome outcome;
    double busbw;
};

struct timed_job {
    int node_count;
    int gpus_per_node;    /* 0 is 8 */
    int nodes_per_clique; /* 0 if there is no multi-node NVLink */
    /* As in struct check; a timeout of 0 is DEFAULT_TIMEOUT_SECONDS. A shorter one of a job that
     * `is_shortened` has been cut from that. */
    double timeout_seconds, soft_timeout_seconds;
    bool is_shortened, is_retest_job;
    double start_seconds, setup_seconds; /* 0 is 2 and 0.5 */
    /* By the number in a node's name. `other_nodes` applies where it is null. */
    const struct timed_node *nodes[TIMED_NODE_COUNT + 1];
    struct timed_node other_nodes;
};

/* Checks `job`, and sets `report` and `elapsed_seconds` of the fixture. Fails the test if a round
 * uses workers that do not run or have the wrong environment, or pairs nodes without its link. */
void run_timed_check(const struct timed_job *job);

/* Asserts that the names of the stages of the latest check's rounds, joined by spaces, are
 * `expected`. Consecutive start rounds count as one. */
void assert_stages(const char *expected);

/* Asserts that the first flagged node of the latest check has `rule_id` and `cause_id`. */
void assert_flagged_by(const char *rule_id, const char *cause_id);
