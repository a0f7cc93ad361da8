/* A mock of Slurm for tests of decide_actions(). It has the nodes n1 to n8 in one partition, and a
 * running batch job on the first four. Tests refer to a node by its number. */
#pragma once

#include "policy/action/decide.h"
#include "t/unit/lib/support.h"

enum { MOCK_NODE_COUNT = 8, MOCK_JOB_ID = 7, MOCK_TIME = 1000000, MOCK_TIMEOUT_SECONDS = 60 };
enum { MOCK_FAILURE_AGE_SECONDS = 3600, MOCK_LONG_JOB_END_TIME = MOCK_TIME + 3 * 24 * 3600 };

#define MOCK_DIGEST "digest"
#define MOCK_ERROR "RPC failed"

struct action_fixture {
    struct report report;
    struct cluster_snapshot snapshot;
    struct settings settings;
    struct strings job_nodes;
    struct retest_state retest; /* for snapshot.request.retest */

    /* Slurm's state, which reaches the snapshot only by a load. They are indexed by a node's
     * number, so the first item is unused. */
    struct node_snapshot nodes[1 + MOCK_NODE_COUNT];
    struct drain_record drain_records[1 + MOCK_NODE_COUNT];
    enum attempt_state attempt_state;

    /* For each action type: if bit N is set, its call with index N fails and has no effect. */
    unsigned failure_masks[ACTION_TYPE_COUNT];
    int call_counts[ACTION_TYPE_COUNT];
    /* Called before each action, to act as another gate or an administrator. May be null. */
    void (*before_action)(const struct action *action);

    /* The actions other than changes to the report, as in "load-nodes; drain n2". A list of all
     * nodes is left out. */
    struct strings trace;
    struct strings drain_reasons;        /* of each drain so far */
    struct strings notes;                /* of the latest publication */
    char *comment;                       /* the latest AdminComment, or null */
    time_t retest_deadline;              /* of the latest submission */
    struct retest_state submitted_state; /* likewise */
    struct strings alternative_peers;    /* likewise */
};

extern struct action_fixture mock;

/* The signature of add_slow_suspect(). */
static const struct failure_signature slow_rail = {STAGE_RAIL};

/* Resets `mock` to a passed check of a healthy cluster with MaxDrain=2. A cmocka setup function. */
int action_fixture_setup(void **state);

/* Frees `mock`. A cmocka teardown function. */
int action_fixture_teardown(void **state);

/* Makes the job of `mock` one on the first `node_count` nodes, each with one GPU. */
void set_job_node_count(int node_count);

/* Makes the check fail with the node with `number` as a faulty node. Returns its entry. */
struct flagged_entry *add_faulty_node(int number);

/* Makes the check fail with the node with `number` as a suspect. Returns its entry. */
struct flagged_entry *add_suspect(int number);

/* Like add_suspect(), for a node that is only slow with `reference_peers`, such as "n1,n3". */
struct flagged_entry *add_slow_suspect(int number, const char *reference_peers);

/* Gives the node with `number` a history in which `job_count` jobs have flagged it in `stage`, with
 * `reference_peers`, the first of them MOCK_FAILURE_AGE_SECONDS ago. */
void add_prior_failure(int number, enum stage stage, int job_count, const char *reference_peers);

/* Adds a job with `state` and `end_time` on `nodes`, such as "n1,n3", to the snapshot. */
void add_other_job(enum other_job_state state, time_t end_time, const char *nodes);

/* Makes the checked job a retest job on n1 to n3, after `earlier_job_count` others. Its suspect is
 * n2, which has been quarantined for MOCK_TIMEOUT_SECONDS. */
void set_retest_job(int earlier_job_count);

/* Drains the node with `number` in Slurm's state with `reason`, which must outlive the test. */
void set_node_drained(int number, const char *reason);

/* Runs all actions for the report of `mock`. */
void run_mock_actions(void);

/* Asserts that the trace of `mock`, joined with "; ", equals `expected`. */
void assert_trace(const char *expected);

/* Asserts that the joined trace of `mock` contains `expected`. */
void assert_trace_contains(const char *expected);

/* Asserts that the report's entry of `node_name` has `action` and `skip_reason`, which is "" for
 * none. */
void assert_applied_action(const char *node_name, enum applied_action action,
                           const char *skip_reason);

/* The cmocka entry of the test function `name`, with the fixture's setup and teardown. */
#define ACTION_TEST(name)                                                                          \
    cmocka_unit_test_setup_teardown(name, action_fixture_setup, action_fixture_teardown)
