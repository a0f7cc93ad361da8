/* Decides which baselines are enforced in a stage. A baseline is not enforced if a miss could not
 * be distinguished from a change that all nodes of the class share. */
#include "policy/analysis/baseline_guards.h"

#include <sys/param.h>

#include "common/statistics.h"
#include "policy/analysis/concurrent_rails.h"
#include "policy/analysis/small_job.h"

/* A regression is shared if at least one in this many nodes of a class has it. */
enum { SHARED_REGRESSION_DIVISOR = 3 };

/* The participants of a stage that have the same class. */
struct class_members {
    const struct check *check;
    const struct step *step; /* the one whose limits are being set */
    int compared_index;      /* its position among the compared steps */
    const int *node_indexes;
    int count;
};

static const struct node *get_member_node(const struct class_members *members, int member_index)
{
    return &members->check->nodes[members->node_indexes[member_index]];
}

/* Returns the latest time since which a third of `members` have regressed together, or 0. The
 * baselines of all tests count, because slow peers can hide a change from a rail's baseline. */
static double find_shared_regression_time(const struct class_members *members)
{
    AUTO_FREE double *times = xcalloc((size_t)members->count, sizeof *times);
    for (int member_index = 0; member_index < members->count; member_index++) {
        const struct node *node = get_member_node(members, member_index);
        for (int i = 0; i < node->baseline_count; i++)
            times[member_index] = MAX(times[member_index], node->baselines[i].shared_change_time);
    }
    int quantile_index =
        (SHARED_REGRESSION_DIVISOR - 1) * members->count / SHARED_REGRESSION_DIVISOR;
    return select_nth_smallest(times, members->count, quantile_index);
}

/* Returns true if a regression of one member on `rail_index` can be told from a shared one. */
static bool can_isolate_regression(const struct class_members *members, int rail_index)
{
    if (members->count >= get_min_comparable_node_count(members->step->test))
        return true;
    return members->count == 2 &&
           is_regression_of_one_node(
               find_baseline(get_member_node(members, 0), members->step, rail_index),
               find_baseline(get_member_node(members, 1), members->step, rail_index));
}

static void set_node_limits(struct baseline_limits *limits, const struct class_members *members,
                            int node_index, double shared_regression_time)
{
    const struct node *node = &members->check->nodes[node_index];
    if (is_node_shared(node))
        return;
    for (int i = 0; i < node->baseline_count; i++) {
        const struct baseline *baseline = &node->baselines[i];
        if (!is_baseline_for_step(baseline, members->step))
            continue;
        bool predates_shared_regression = shared_regression_time > baseline->last_met_time;
        bool can_isolate = can_isolate_regression(members, baseline->rail_index);
        /* A baseline that was lowered with no peers to confirm the change may hide a fault. */
        double previous_value =
            can_isolate && baseline->is_regression_unconfirmed ? baseline->previous_value : 0;
        size_t offset =
            get_limit_offset(limits, node_index, baseline->rail_index, members->compared_index);
        limits->reference_values[offset] = MAX(baseline->value, previous_value);
        if (can_isolate && !predates_shared_regression && !node->has_version_changed)
            limits->enforced_values[offset] = limits->reference_values[offset];
        limits->predates_shared_regression[node_index] |= predates_shared_regression;
    }
}

static void set_class_limits(struct baseline_limits *limits, const struct check *check,
                             const struct round *round, int node_class, const bool *is_participant)
{
    AUTO_FREE int *node_indexes = xcalloc((size_t)check->node_count, sizeof *node_indexes);
    struct class_members members = {.check = check, .node_indexes = node_indexes};
    for (int node_index = node_class; node_index < check->node_count; node_index++)
        if (is_participant[node_index] && check->nodes[node_index].node_class == node_class)
            node_indexes[members.count++] = node_index;
    double shared_regression_time = find_shared_regression_time(&members);
    for (int compared_index = 0; compared_index < limits->steps.count; compared_index++) {
        members.compared_index = compared_index;
        members.step = &round->steps[limits->steps.step_indexes[compared_index]];
        for (int i = 0; i < members.count; i++)
            set_node_limits(limits, &members, node_indexes[i], shared_regression_time);
    }
}

static bool has_any_baseline(const struct check *check)
{
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (check->nodes[node_index].baseline_count > 0)
            return true;
    return false;
}

static const struct round *find_first_round(const struct check *check, enum stage stage)
{
    for (int round_index = 0; round_index < check->round_count; round_index++)
        if (check->rounds[round_index].stage == stage)
            return &check->rounds[round_index];
    return nullptr;
}

static struct compared_steps find_compared_steps(const struct round *round)
{
    struct compared_steps steps = {};
    for (int i = 0; i < round->step_count && steps.count < TEST_COUNT; i++)
        if (i + 1 == round->step_count || round->steps[i + 1].test != round->steps[i].test)
            steps.step_indexes[steps.count++] = i;
    return steps;
}

struct baseline_limits compute_baseline_limits(const struct check *check, enum stage stage,
                                               int rail_count, const bool *is_participant)
{
    struct baseline_limits limits = {.rail_count = rail_count};
    const struct round *round = find_first_round(check, stage);
    if (!round || !is_per_node_scope(get_stage(stage)->scope))
        return limits;
    limits.steps = find_compared_steps(round);
    /* The results of concurrent rails depend on the peer's switch, which differs between jobs. */
    if (!has_any_baseline(check) || loads_all_nics(stage))
        return limits;
    size_t value_count = get_limit_offset(&limits, check->node_count, 0, 0);
    limits.reference_values = xcalloc(value_count, sizeof(double));
    limits.enforced_values = xcalloc(value_count, sizeof(double));
    limits.predates_shared_regression = xcalloc((size_t)check->node_count, sizeof(bool));
    /* A class is numbered by its first node. */
    for (int node_index = 0; node_index < check->node_count; node_index++)
        if (check->nodes[node_index].node_class == node_index)
            set_class_limits(&limits, check, round, node_index, is_participant);
    return limits;
}
