/* The switches that lldpd has seen. */
#pragma once

#include "runner/protocol/switch_cache.h"

/* Returns the switch of each physical interface on which lldpd has exactly one neighbor that is a
 * bridge or a router. The result is empty, and a warning is logged, if lldpcli fails or times out;
 * it is also empty if lldpcli is not in PATH. Needs root. The caller frees the result. */
struct switch_cache load_lldp_neighbors(void);
