/* The baselines that apply to the nodes in one stage of a check. Values are in the unit of the
 * test's metric. */
#pragma once

#include "policy/model/check.h"

/* The steps of a stage that are compared with baselines and peers: the last one of each test, which
 * has its largest size. */
struct compared_steps {
    int step_indexes[TEST_COUNT]; /* in ascending order */
    int count;
};

/* The arrays are null if no baseline applies. */
struct baseline_limits {
    int rail_count;
    struct compared_steps steps; /* set whether or not a baseline applies */
    double *reference_values;    /* by node, rail and compared step: the baseline, or 0 */
    double *enforced_values;     /* the same, but 0 where a miss must not fail the node */
    /* By node: its peers have regressed together since it last met its baseline. */
    bool *predates_shared_regression;
};

/* Returns the position of a value in the arrays of `limits`. `compared_index` is a position in
 * limits->steps. */
static inline size_t get_limit_offset(const struct baseline_limits *limits, int node_index,
                                      int rail_index, int compared_index)
{
    size_t rail_offset = (size_t)node_index * (size_t)limits->rail_count + (size_t)rail_index;
    return rail_offset * (size_t)limits->steps.count + (size_t)compared_index;
}

/* Frees what `limits` owns. It may be zeroed. */
void baseline_limits_free(struct baseline_limits *limits);

/* Returns true if any baseline may apply to the stage of `limits`. */
static inline bool has_baseline_limits(const struct baseline_limits *limits)
{
    return limits->reference_values != nullptr;
}

/* Returns the baseline of `node_index` on `rail_index` at `step_index`, enforced or not, or 0 if it
 * has none. */
double get_reference_baseline(const struct baseline_limits *limits, int node_index, int rail_index,
                              int step_index);

/* Returns the same as get_reference_baseline() if a miss can fail the node, or else 0. */
double get_enforced_baseline(const struct baseline_limits *limits, int node_index, int rail_index,
                             int step_index);

/* Returns true if `baseline` is for the test and the size of `step`. */
static inline bool is_baseline_for_step(const struct baseline *baseline, const struct step *step)
{
    return baseline->test == step->test && baseline->bytes == step->bytes;
}

/* Returns the baseline of `node` for `step` on `rail_index`, which `node` owns. Returns null if it
 * has none, or if other jobs may be slowing the node down. */
const struct baseline *find_baseline(const struct node *node, const struct step *step,
                                     int rail_index);

/* Returns the number of nodes of one class that must run `test` for one of them to be seen to
 * differ from the others: some trial must exclude that node. */
static inline int get_min_comparable_node_count(enum test test)
{
    return get_stage(get_test(test)->stage)->group_node_count == 1 ? 2 : 3;
}

/* Returns true if `value` is below `baseline` by more than two thirds of `tolerance`, a fraction.
 * That is more than noise, but less than the drop that fails a trial. */
static inline bool is_significant_drop(double value, double baseline, double tolerance)
{
    return value < (1 - tolerance * 2 / 3) * baseline;
}
