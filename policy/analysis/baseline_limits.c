/* The baselines that apply to the nodes in one stage of a check. */
#include "policy/analysis/baseline_limits.h"

/* `values` is an array of `limits`, and may be null. */
static double get_limit(const struct baseline_limits *limits, const double *values, int node_index,
                        int rail_index, int step_index)
{
    for (int i = 0; values && i < limits->steps.count; i++)
        if (limits->steps.step_indexes[i] == step_index)
            return values[get_limit_offset(limits, node_index, rail_index, i)];
    return 0;
}

double get_reference_baseline(const struct baseline_limits *limits, int node_index, int rail_index,
                              int step_index)
{
    return get_limit(limits, limits->reference_values, node_index, rail_index, step_index);
}

double get_enforced_baseline(const struct baseline_limits *limits, int node_index, int rail_index,
                             int step_index)
{
    return get_limit(limits, limits->enforced_values, node_index, rail_index, step_index);
}

const struct baseline *find_baseline(const struct node *node, const struct step *step,
                                     int rail_index)
{
    if (is_node_shared(node))
        return nullptr;
    for (int i = 0; i < node->baseline_count; i++) {
        const struct baseline *baseline = &node->baselines[i];
        if (baseline->rail_index == rail_index && is_baseline_for_step(baseline, step))
            return baseline;
    }
    return nullptr;
}

void baseline_limits_free(struct baseline_limits *limits)
{
    free(limits->reference_values);
    free(limits->enforced_values);
    free(limits->predates_shared_regression);
}
