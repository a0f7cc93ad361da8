/* The rules that classify a node which has only failed trials on one rail of a stage. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* The input of the rules: all that is known about one node's failures on one rail. */
struct failure_evidence {
    const struct stage_analysis *analysis;
    int node_index;
    struct node_result result; /* its `failure_count` is at least 1 */
    double peer_margin; /* the fraction below result.peer_median that is within the peers' spread */
    int hard_failure_count;

    /* The failures with reference peers. */
    int reference_failure_count;
    int reference_hard_failure_count;
    int same_switch_reference_failure_count;
    int first_reference_peer_index; /* valid if `reference_failure_count` is positive */
};

/* Sets `status` and `rule` in evidence->result from the first rule that matches. Some rule
 * matches any evidence. */
void apply_stage_rules(struct failure_evidence *evidence);
