/* Finds the switches of network interfaces and RoCE devices. */
#pragma once

#include "runner/protocol/switch_cache.h"

/* Adds to `cache` each RoCE device and network interface whose switch follows from lldpd's
 * neighbors. A bond or a VLAN has the switches of the interfaces below it. Sends nothing to the
 * network. Needs root. */
void discover_ethernet_switches(struct switch_cache *cache);
