/* Builds the node's part of the inventory in a round's response. */
#pragma once

#include "policy/analysis/nccl_log.h"
#include "runner/protocol/inventory.h"
#include "runner/protocol/worker_environment.h"

/* Returns a copy of `worker_inventory`, completed from the switch cache and from `logs`, which has
 * an item for each GPU of `config`. The caller frees it. It has no NICs, which would be most of
 * each response, if its JSON text equals `*previous_text`. That may be null, and is replaced. */
struct node_inventory report_node_inventory(const struct node_inventory *worker_inventory,
                                            const struct nccl_log *const *logs,
                                            const struct worker_config *config,
                                            char **previous_text);
