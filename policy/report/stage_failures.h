/* The failures that follow from the status of each node in the stages of nodes and pairs. */
#pragma once

#include "policy/report/verdict_builder.h"

/* Adds to `builder` the failures of all stages with EVALUATION_PER_NODE. */
void evaluate_per_node_stages(struct verdict_builder *builder);

/* If `builder` has the fault domain `fabric`, lists the suspects of RULE_UPLINK_LOAD. They get a
 * retest job, but do not change the verdict. */
void evaluate_uplink_load_suspects(struct verdict_builder *builder);
