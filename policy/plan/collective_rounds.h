/* Plans the rounds that run collectives on whole nodes, and the search that follows a hard failure
 * of one. The caller sets `round->stage`. No group is added if that stage has no work left. */
#pragma once

#include "policy/analysis/check_analysis.h"

/* Adds to `round`, whose stage has EVALUATION_PER_GROUP, the groups that `analysis` shows to need a
 * first or a repeated trial. */
void plan_collective_round(const struct check_analysis *analysis, struct round *round);

/* Adds to `round`, whose stage is a fault search, the groups that narrow down the failed collective
 * of `analysis`. */
void plan_fault_search_round(const struct check_analysis *analysis, struct round *round);
