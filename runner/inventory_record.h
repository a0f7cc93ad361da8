/* Updates the leader's model of a node from the inventory in each of its responses. */
#pragma once

#include "policy/model/check.h"
#include "runner/protocol/round_messages.h"

/* Removes the symptoms that each start detects again from `node`, so that those of an earlier start
 * do not explain the failure of a later one. */
void clear_start_symptoms(struct node *node);

/* Copies the inventory in `response`, to a round of `stage`, to the node of `check` at
 * `node_index`. `response` must have as many GPUs as the node. A property that it lacks keeps its
 * value. */
void record_node_inventory(struct check *check, int node_index, enum stage stage,
                           const struct round_response *response);
