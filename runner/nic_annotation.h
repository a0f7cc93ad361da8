/* Adds to the NICs that a worker has read from sysfs what only the runner knows. */
#pragma once

#include "policy/analysis/nccl_log.h"
#include "runner/protocol/inventory.h"
#include "runner/protocol/switch_cache.h"

/* Sets the selection of each NIC of `inventory` from the `log_count` items of `logs`, one for each
 * worker, and appends the NICs that only they have, such as the interfaces of sockets. A log in
 * which NCCL has not chosen a network is ignored. */
void annotate_nics_from_logs(struct node_inventory *inventory, const struct nccl_log *const *logs,
                             int log_count);

/* Sets the switch name of each NIC of `inventory` that `cache` has. */
void annotate_nics_with_switches(struct node_inventory *inventory,
                                 const struct switch_cache *cache);
