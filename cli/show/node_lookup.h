/* Finds the report that explains a node's state. */
#pragma once

#include "cli/show/loaded_report.h"
#include "cli/state/state_files.h"

/* Loads the latest report in the directories of `query` that flags `node_name`. Falls back to a
 * summary from the node's drain reason, and then from its history. `loaded` must be zeroed, and
 * keeps a pointer to `node_name`; the caller frees it. Fails if none of these flags the node. */
[[nodiscard]] bool find_node_report(const struct state_query *query, const char *node_name,
                                    struct loaded_report *loaded, struct error *error);
