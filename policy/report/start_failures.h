/* The failures of nodes whose workers do not run. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Adds to `builder` what the start rules have decided for each node. A node with
 * START_RESULT_TENTATIVE only makes the verdict "unknown" here. */
void evaluate_starts(struct verdict_builder *builder);

/* Returns the entry that flags `node_index`, whose start record has a result other than
 * START_RESULT_UNKNOWN. It has its cause, but no rule id. The caller owns it. */
struct flagged_node create_flagged_start(const struct verdict_builder *builder, int node_index);
