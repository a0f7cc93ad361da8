/* Plans the rounds that start workers, or that continue to wait for them. */
#pragma once

#include "policy/analysis/check_analysis.h"

/* When a node is started, relative to the tests that other nodes can run without it. */
enum start_priority { START_NEVER, START_AFTER_OTHER_NODES, START_IMMEDIATELY };

/* Overwrites `round`, which must have no groups, with a start of the nodes of `analysis` whose
 * workers do not run and whose priority is at least `min_priority`. It has no groups if there are
 * no such nodes. */
void plan_start_round(const struct check_analysis *analysis, enum start_priority min_priority,
                      struct round *round);

/* If any nodes of `round`, a round of tests, need new workers for it, replaces it with a round that
 * starts them. The next call of the planner then returns the original round. */
void restart_workers_if_needed(const struct check_analysis *analysis, struct round *round);
