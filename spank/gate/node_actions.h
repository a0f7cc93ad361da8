/* The handlers of the actions that change the node `action->node_name`. executor.h has their
 * signature. Each fails if its RPC does. */
#pragma once

#include "spank/gate/executor.h"

/* Drains the node with the Reason `action->text`. */
[[nodiscard]] action_handler execute_drain_node;

/* Clears the drain of the node. */
[[nodiscard]] action_handler execute_undrain_node;

/* Reserves the node for root and JobUser until `action->end_time`. Needs the executor's node table.
 */
[[nodiscard]] action_handler execute_quarantine_node;

/* Ends the node's quarantine, if it has one. */
[[nodiscard]] action_handler execute_release_node;

/* Stores `action->drain_record` in StateDir and the node's Comment. Fails only if neither is
 * written, or if the executor's node table lacks the node. */
[[nodiscard]] action_handler execute_save_drain_record;

/* Adds the node and the cause id `action->text` to the controller's drained nodes. Never fails. */
[[nodiscard]] action_handler execute_queue_drain_hook;

/* Sleeps for a random time of up to `action->max_delay_seconds`. Never fails. */
[[nodiscard]] action_handler execute_back_off;
