/* The failures of groups whose nodes have passed their own tests. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Adds to `builder` the hard failure of a collective, unless a flagged node explains it. */
void evaluate_collective_hard_failure(struct verdict_builder *builder);

/* Returns true if evaluate_uplinks() reports a switch for `builder`. */
bool has_slow_uplink(const struct verdict_builder *builder);

/* Adds to `builder` one finding with all switches whose uplinks are slow. */
void evaluate_uplinks(struct verdict_builder *builder);

/* Adds to `builder` each pair that fails repeatedly although both its nodes have passed. */
void evaluate_paths(struct verdict_builder *builder);

/* Adds to `builder` each slow collective, unless an earlier failure explains it. */
void evaluate_slow_collectives(struct verdict_builder *builder);
