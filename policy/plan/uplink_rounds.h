/* Plans the rounds that find the leaf switch whose uplinks are slow. */
#pragma once

#include "policy/analysis/check_analysis.h"

/* If a collective was slow, or a pair of healthy nodes was slow across switches, makes `round` one
 * of STAGE_RAIL with at most one node from each switch. Call it when the regular stages are
 * complete, with a `round` that has no groups. It adds none if another round would show nothing
 * new. */
void plan_uplink_round(const struct check_analysis *analysis, struct round *round);
