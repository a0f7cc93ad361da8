/* The state of one check: its parameters, its nodes, and all results so far.
 *
 * A check is a sequence of rounds. In a round, disjoint groups of nodes run the same steps at the
 * same time; a step is one test at one size. A trial is the result of one group on one rail.
 * The planner only reads this state. A driver (the runner or the simulator) executes each round
 * that the planner returns, and adds the round and its trials. */
#pragma once

#include "policy/model/init_timings.h"
#include "policy/model/node.h"
#include "policy/model/threshold.h"

/* The most operations that a step times. */
enum { MAX_SAMPLE_COUNT = 20 };

/* In order of increasing precedence: a group's outcome is the highest of its members', because a
 * member that reports a hang or an error is often only waiting for the one that has the fault. */
enum outcome {
    OUTCOME_OK,
    OUTCOME_HANG,
    OUTCOME_ERROR,
    OUTCOME_WRONG_DATA,
    OUTCOME_INCONCLUSIVE, /* the check itself failed, which is no evidence about any node */
};

/* Returns true if `outcome` is a hang, an error or wrong data. */
static inline bool is_hard_failure_outcome(enum outcome outcome)
{
    return outcome != OUTCOME_OK && outcome != OUTCOME_INCONCLUSIVE;
}

/* An NCCL feature that a retry disables, to find the cause of a hard failure. */
enum nccl_feature { FEATURE_NONE, FEATURE_NVLS, FEATURE_P2P, FEATURE_GDR, FEATURE_TUNING };

/* Each list is indexed by its enum, and ends with null. */
extern const char *const outcome_names[];
extern const char *const feature_names[];

struct step {
    enum test test;
    uint64_t bytes;
    int sample_count; /* from 1 to MAX_SAMPLE_COUNT; choose_sample_count() adjusts it */
};

struct group {
    int *nodes; /* indexes into the check's nodes */
    int node_count;
};

struct round {
    enum stage stage;
    enum nccl_feature disabled_feature;
    /* In STAGE_START: the workers are started with multi-node NVLink. Otherwise: they must have
     * been. If it is false, they have NCCL_MNNVL_ENABLE=0. */
    bool uses_multi_node_nvlink;
    struct group *groups;
    int group_count;
    struct step *steps; /* the same in every round of a stage */
    int step_count;
    double delay_seconds; /* to wait before the round */
    /* Seconds without progress after which a worker counts as hung. In STAGE_START, how long the
     * round waits for the workers; a later round can continue to wait for them. */
    double progress_timeout;
    double duration_seconds;          /* without the delay; the driver sets it */
    struct init_timings init_timings; /* of the slowest rank; the driver may set it */
    int first_trial_index;
};

/* The result of one step, in the unit of its test's metric. */
struct step_result {
    double value;     /* of the sample that select_sample_seconds() returns */
    double threshold; /* 0 if none applies */
};

struct trial {
    int round_index, group_index;
    /* In a stage with a trial for each GPU, the position of that GPU in its node's `gpus`, which
     * is also the index of the GPU's rail. In other stages, 0. */
    int rail_index;
    enum outcome outcome;
    struct step_result *step_results; /* one for each completed step */
    int step_result_count;
    /* The step with the lowest ratio of value to threshold, or NO_INDEX if none is below 1. */
    int worst_step_index;
    bool has_threshold; /* on any completed step */
    /* The check's deadline or, in STAGE_START, the round's timeout ended the trial. `outcome` is
     * then OUTCOME_INCONCLUSIVE, unless a worker had a hard failure or trial_keep_threshold_miss()
     * has changed it. */
    bool is_timed_out;
    double duration_seconds;
    /* The part of that in which the slowest rank created and connected its communicator. 0 if it is
     * unknown, or an earlier communicator was reused. */
    double setup_seconds;
    /* The worker that reported `outcome`: its node, and the position of its GPU in that node's
     * `gpus`. Each is NO_INDEX if it is unknown. */
    int reporter_node_index, reporter_local_gpu_index;
    char *detail; /* that worker's error message, or null */
};

struct check {
    enum level level;
    double tolerance;      /* the fraction by which a result may be below its peers or baseline */
    double user_threshold; /* the job's own minimum allreduce busbw in GB/s, or 0 */
    bool is_retest_job;
    /* No action will follow the verdict, so the check does not wait for a suspect to recover. */
    bool skip_delayed_retests;
    struct threshold_list thresholds;
    double timeout_seconds; /* seconds from the start of the check */
    /* A shorter timeout in seconds that applies until a trial fails, or 0 for none. */
    double soft_timeout_seconds;
    /* The Timeout directive, if the job's options have made `timeout_seconds` shorter than that of
     * a retest job; otherwise 0. */
    double unshortened_timeout_seconds;
    double elapsed_seconds; /* the driver updates it before it calls the planner */

    struct switch_table switches; /* names the switch ids in the topologies of `nodes` */
    struct node *nodes;
    int node_count;
    struct round *rounds;
    int round_count;
    struct trial *trials; /* in the order of round, group and rail */
    int trial_count;
};

/* Appends create_node(name, switch_id, gpu_count) to `check`. Returns the node, which is valid
 * until the next one is added. */
struct node *check_add_node(struct check *check, const char *name, int switch_id, int gpu_count);

/* Sets the `node_class` of each node of `check`, by have_same_hardware(). */
void check_classify_nodes(struct check *check);

/* Appends `round` to `check`, and takes ownership of its groups and steps. Returns the check's
 * copy, which is valid until the next one is added. */
struct round *check_add_round(struct check *check, const struct round *round);

/* Appends a trial without points to the last round of `check`, for the group at `group_index` on
 * `rail_index`. Returns the trial, which is valid until the next one is added. */
struct trial *check_add_trial(struct check *check, int group_index, int rail_index);

/* Frees all that `check` owns. */
void check_free(struct check *check);

/* Appends to `round` a group with a copy of the `node_count` node indexes in `nodes`. */
void round_add_group(struct round *round, const int *nodes, int node_count);

/* Frees the groups and steps of `round`, and zeroes it. */
void round_free(struct round *round);

/* Records `value`, in the unit of the test's metric, as the result of the next step of `trial`, a
 * trial of `check`, and compares it with the threshold that applies. */
void trial_add_step_result(const struct check *check, struct trial *trial, double value);

/* Gives `trial` OUTCOME_OK if only the deadline ended it, and a step that it completed is below its
 * threshold. It then counts as a slow trial. The driver calls this once `trial` has all results. */
void trial_keep_threshold_miss(struct trial *trial);

/* Returns true if `group` has the node at `node_index`. */
bool is_node_in_group(const struct group *group, int node_index);

/* Returns true if the nodes of `check` at `node_index` and `peer_index` have the link that `stage`
 * tests, and NCCL is not known to avoid it. */
bool can_nodes_pair(const struct check *check, enum stage stage, int node_index, int peer_index);

/* Returns the number of trials that `group` of `check` runs in one round of `stage`: one for each
 * GPU or rail if the stage has that scope, and otherwise 1. */
int get_group_trial_count(const struct check *check, enum stage stage, const struct group *group);

/* Returns the number of ranks in each trial that `group` of `check` runs in `stage`. */
int get_group_rank_count(const struct check *check, enum stage stage, const struct group *group);

/* Returns the properties that select the threshold of `test` for the node at `node_index` of
 * `check`, in a group of `group_node_count` nodes. The result points into the node. */
struct threshold_target get_threshold_target(const struct check *check, int node_index,
                                             enum test test, int group_node_count);

/* Returns true if `check` runs `test` in `stage`, given its level, node count and thresholds. A
 * test moves to STAGE_BLOCKS if the job has more nodes than the test allows in a group. */
bool is_test_scheduled(const struct check *check, enum test test, enum stage stage);

/* Returns true if is_test_scheduled() holds for `check`, `stage` and any test. It never does for
 * STAGE_START or a fault search, which have no tests of their own. */
bool is_stage_scheduled(const struct check *check, enum stage stage);

/* Returns the number of groups into which STAGE_BLOCKS divides the nodes of `check`. It is 1 if the
 * check does not need that stage. */
int get_block_count(const struct check *check);

/* Returns the number of rounds of `stage` in `check`, without retries that disabled a feature. */
int count_stage_rounds(const struct check *check, enum stage stage);

/* Returns true if `trial` ended with a hang, an error or wrong data. */
bool is_hard_failure(const struct trial *trial);

/* Returns true if `trial` has no result for a reason other than the time, such as a worker's crash.
 */
bool is_trial_aborted(const struct trial *trial);

/* Returns true if the workers of `trial`, a trial of STAGE_START, were still starting at its end.
 */
bool is_start_pending(const struct trial *trial);

/* Returns the seconds from the start of `check` by which it must end: its soft timeout while no
 * trial has failed, and otherwise its timeout. */
double get_effective_timeout(const struct check *check);

/* Returns true if `check` has used all of get_effective_timeout(). */
bool has_check_timed_out(const struct check *check);

/* Returns true if the job's options leave `check` less time than a retest job would have. */
bool is_check_shortened(const struct check *check);

/* Returns the timeout in seconds that `check` would have if it were not shortened. What counts as a
 * hang derives from this, so that it does not depend on the job's options. */
double get_unshortened_timeout(const struct check *check);

/* Returns the ratio of value to threshold at the worst step of `trial`, or 1 if no step is below
 * its threshold. */
double get_trial_threshold_ratio(const struct trial *trial);

/* The remaining functions are inline because each pass over a large job's trials calls them. */

/* Returns true if no earlier node of `check` has the class of the one at `node_index`. */
static inline bool is_first_node_of_class(const struct check *check, int node_index)
{
    return check->nodes[node_index].node_class == node_index;
}

/* Returns the round of `trial`, a trial of `check`. */
static inline const struct round *get_trial_round(const struct check *check,
                                                  const struct trial *trial)
{
    return &check->rounds[trial->round_index];
}

/* Returns the group of `trial`, a trial of `check`. */
static inline const struct group *get_trial_group(const struct check *check,
                                                  const struct trial *trial)
{
    return &get_trial_round(check, trial)->groups[trial->group_index];
}

/* Returns true if `trial` of `check` ran in `stage` with no feature disabled. Only such trials are
 * evidence for or against a node. */
static inline bool is_trial_in_stage(const struct check *check, const struct trial *trial,
                                     enum stage stage)
{
    const struct round *round = get_trial_round(check, trial);
    return round->stage == stage && round->disabled_feature == FEATURE_NONE;
}

/* Returns the index of the first trial of `check` from `trial_index` on for which
 * is_trial_in_stage() holds, or the check's trial count if there is none. */
static inline int find_next_stage_trial(const struct check *check, enum stage stage,
                                        int trial_index)
{
    while (trial_index < check->trial_count &&
           !is_trial_in_stage(check, &check->trials[trial_index], stage)) {
        int next_round_index = check->trials[trial_index].round_index + 1;
        trial_index = next_round_index < check->round_count
                          ? check->rounds[next_round_index].first_trial_index
                          : check->trial_count;
    }
    return trial_index;
}

/* Loops over the trials of `check` in `stage`, and declares `index` as the index of each. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name to declare */
#define FOR_EACH_STAGE_TRIAL(index, check, stage)                                                  \
    for (int index = find_next_stage_trial(check, stage, 0); (index) < (check)->trial_count;       \
         (index) = find_next_stage_trial(check, stage, (index) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */
