/* Reads from sysfs the properties of the node that depend on no GPU vendor. */
#pragma once

#include "runner/protocol/inventory.h"

/* Sets the product name and the NICs of `inventory`, which must have none yet, and adds what it
 * observes to `*symptoms`. `sysfs_directory` is the mount point of sysfs. An attribute that cannot
 * be read counts as empty. */
void collect_node_inventory(const char *sysfs_directory, struct node_inventory *inventory,
                            symptom_set *symptoms);
