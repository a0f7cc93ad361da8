/* The rules for the nodes of a stage in a check that ended early, or that was shortened. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Changes the results of `analysis`, a stage of a check that has ended. A failure that could not be
 * repeated makes a suspect, or sets `most_nodes_fail`. In a shortened check, a hang makes no more
 * than a suspect. */
void apply_timeout_rules(struct stage_analysis *analysis);
