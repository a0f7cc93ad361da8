/* What /proc and /dev show about this node's GPUs, without loading the driver's libraries. */
#pragma once

#include "common/string_list.h"

/* Returns the indexes "0", "1" and so on of all GPUs that the driver has; none if no driver is
 * loaded. The caller frees the list. */
struct strings list_installed_gpus(void);

/* Returns true if /dev/nvidia0 is the first GPU on the PCI bus, and so on. A GPU whose minor number
 * cannot be read counts as in order. */
bool are_gpus_in_pci_order(void);

/* Returns true if a cgroup denies this process access to a GPU. CUDA then numbers only the others.
 */
bool are_gpus_hidden_by_cgroup(void);
