/* Decides which baselines are enforced in a stage. */
#pragma once

#include "policy/analysis/baseline_limits.h"

/* Computes the limits of `stage`, which has `rail_count` rails, from the baselines of the nodes for
 * which `is_participant` is true. Free the result with baseline_limits_free(). */
struct baseline_limits compute_baseline_limits(const struct check *check, enum stage stage,
                                               int rail_count, const bool *is_participant);
