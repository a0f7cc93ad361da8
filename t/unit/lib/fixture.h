/* A small simulated cluster without noise, on which a test injects faults and runs the real
 * planner. Its nodes are n1, n2 and so on, and tests refer to a node by that number. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "t/simulator/executor.h"

enum {
    FIXTURE_NODE_COUNT = 24,
    FIXTURE_NODES_PER_SWITCH = 4,
    MAX_FAULT_COUNT = 4,
    ANY_NODE = 0, /* in place of a node's number */
};

/* The results of healthy nodes, and the thresholds, in GB/s. */
enum {
    HEALTHY_NODE_BUSBW = 400,
    NODE_THRESHOLD = 392,
    HEALTHY_RAIL_BUSBW = 46,
    RAIL_THRESHOLD = 42,
    ALLREDUCE_THRESHOLD = 40,
};

/* Values for the `stages` of a fault. STAGE_MASK(RAIL) is the bit of STAGE_RAIL. */
#define STAGE_MASK(name) (1U << STAGE_##name)
#define COLLECTIVE_STAGES                                                                          \
    (STAGE_MASK(WORLD) | STAGE_MASK(BLOCKS) | STAGE_MASK(PAIRS) | STAGE_MASK(BISECTION))
#define NETWORK_STAGES (STAGE_MASK(RAIL) | STAGE_MASK(ALL_RAILS) | COLLECTIVE_STAGES)

/* A fault, which affects the steps that match all its conditions. Except for `stages`, a condition
 * that is zero matches any step. */
struct fault {
    unsigned stages;
    int node, peer;        /* the numbers of nodes that must both be in the group */
    int min_node_count;    /* of the group */
    unsigned rail_mask;    /* a bit for each rail index */
    bool crosses_switches; /* the group spans switches, whether or not Slurm has the topology */
    int switch_number;     /* from 1: the group has a node on that switch */
    enum test test;        /* TEST_NODE is zero, and so matches any test */
    uint64_t bytes;
    enum nccl_feature required_feature; /* a round that disables it is not affected */
    int occurrence_count;               /* the number of steps after which the fault disappears */

    enum outcome outcome; /* of an affected step */
    double busbw;         /* its result in GB/s, if the outcome is OUTCOME_OK */
};

struct fixture {
    struct cluster cluster;
    struct fault faults[MAX_FAULT_COUNT];
    int fault_count;
    /* The injected symptoms, by node number; those at ANY_NODE apply to all. */
    symptom_set injected_symptoms[FIXTURE_NODE_COUNT + 1];
    /* Changes the inventory of `node`, whose number is `number`. May be null. */
    void (*customize_node)(int number, struct node *node);
    bool has_healthy_history;
    int nodes_per_clique;   /* of multi-node NVLink, from n1 on; 0 if there are no cliques */
    struct report report;   /* of the latest check */
    double elapsed_seconds; /* of the latest check */
    struct retest_summary retest_summary; /* of the latest fixture_run_retest_jobs() */
};

/* The state that the functions below read and change. */
extern struct fixture fixture;

/* What Slurm knows about the switches. */
enum topology_mode { TOPOLOGY_UNKNOWN, TOPOLOGY_KNOWN, TOPOLOGY_SINGLE_SWITCH };

/* Resets the fixture to healthy nodes with `gpus_per_node` GPUs, the thresholds above, and
 * `topology_mode`. */
void fixture_init(enum topology_mode topology_mode, int gpus_per_node);

/* Frees and zeroes the fixture. It is a cmocka teardown function: `state` is unused, and it
 * returns 0. */
int fixture_teardown(void **state);

/* Adds `fault` to the fixture. Fails the test if it already has MAX_FAULT_COUNT. */
void inject_fault(struct fault fault);

/* Makes the node with the number `node`, or all nodes for ANY_NODE, report `symptoms`. */
void inject_symptoms(int node, symptom_set symptoms);

/* Makes NCCL log `lines` on the node with the number `node`, or on all nodes for ANY_NODE. */
void inject_nccl_log(int node, const char *lines);

/* Gives each node a history in which it has had the results of a healthy node, but no baselines. */
void fixture_record_healthy_history(void);

/* Checks a job on the first `node_count` nodes, and stores its report in the fixture. */
void fixture_run_check(int node_count);

/* Drains the faulty nodes of the fixture's report, and runs retest jobs until each suspect is
 * drained or released. Updates the report. */
void fixture_run_retest_jobs(void);

/* Returns the number of rounds of `stage` in the fixture's report. */
int count_report_rounds(enum stage stage);

/* Returns the time that the latest check has waited between its rounds, in seconds. */
double get_total_delay_seconds(void);

/* Returns the report's first faulty node, or else its first suspect, or else null. */
const struct flagged_entry *get_primary_entry(void);

/* Returns the cause of get_primary_entry(), or else that of the report's first finding, or else
 * null. */
const struct cause_text *get_primary_cause(void);

/* Asserts that the report matches `expected`, which has the form
 * "fail/node culprits=n2,n5 suspects=n3" with the report's JSON keys and without empty parts. */
void assert_verdict(const char *expected);

/* Asserts that the id of get_primary_cause() is `expected`. "" stands for no cause. */
void assert_cause(const char *expected);

/* Asserts that the lines that the job's owner sees of the report are `expected`. */
void assert_report_lines(const char *expected);

/* The cmocka entry of the test function `name`, with the fixture's teardown. */
#define FIXTURE_TEST(name) cmocka_unit_test_teardown(name, fixture_teardown)
