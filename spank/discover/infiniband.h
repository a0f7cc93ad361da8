/* Finds the switch at the other end of each InfiniBand port. */
#pragma once

#include "runner/protocol/switch_cache.h"

/* Adds to `cache` each InfiniBand device whose connected ports all lead to switches. Sends two
 * read-only management datagrams from each such port, over one hop, and logs a warning for a port
 * that gets no response. Needs root. Adds nothing in a build without libibmad. */
void discover_infiniband_switches(struct switch_cache *cache);
