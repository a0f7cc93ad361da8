/* Updates of a node's drain state and Comment. Each is one RPC, and fails if slurmctld rejects it
 * or does not respond. */
#pragma once

#include "common/error.h"
#include "policy/action/drain_record.h"
#include "spank/client/compat.h"

/* Returns true if `reason`, which may be null, starts with DRAIN_REASON_PREFIX. */
bool is_nccl_check_drain_reason(const char *reason);

/* Returns true if `node` has the DRAIN flag, with a Reason that nccl-check has set. */
bool node_is_drained_by_nccl_check(const node_info_t *node);

/* Drains the node `node_name`, and replaces its Reason with `reason`. */
[[nodiscard]] bool drain_node_with_reason(const char *node_name, const char *reason,
                                          struct error *error);

/* Clears the DRAIN flag of the node `node_name`, and leaves its base state, such as DOWN. */
[[nodiscard]] bool clear_node_drain(const char *node_name, struct error *error);

/* Replaces the whole Comment of the node `node_name` with `comment`. */
[[nodiscard]] bool set_node_comment(const char *node_name, const char *comment,
                                    struct error *error);
