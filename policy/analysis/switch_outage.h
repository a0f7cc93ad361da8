/* Tells a leaf switch that is down from a node's own port, cable or NIC. */
#pragma once

#include "policy/model/check.h"

/* Returns true if the NIC `nic_name`, which is down on the node at `node_index` of `check`, is also
 * down on another node of its switch, and is up on no node that is known to be on that switch.
 * Where switches are unknown, the adjacent nodes of the job count as being on the same one. */
bool is_switch_down(const struct check *check, int node_index, const char *nic_name);
