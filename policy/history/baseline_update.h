/* Updates a node's baselines from its measurements. It does no I/O; store.h saves the result. */
#pragma once

#include "policy/history/history.h"

/* Sets the `baseline` of each measurement of `entry` from `history`. Then, if the node was healthy
 * and not shared, updates the `gpus` and `series` of `history`. Does not append `entry`. */
void update_baselines(struct history *history, struct history_entry *entry);
