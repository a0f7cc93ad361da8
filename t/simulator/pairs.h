/* A simulated cluster whose results come from a table of measured pairs. */
#pragma once

#include "t/simulator/cluster.h"

/* Overwrites `cluster` with the nodes of the table at `path`, and sets `threshold`, in GB/s, for
 * the rail and allreduce tests. The file has a header and the tab-separated columns node_a, node_b
 * and busbw (a number, or "fail"). It must list every pair; of duplicates, the higher counts.
 * Fails if the file is unreadable or invalid. Even then, the caller calls free_pair_table(). */
[[nodiscard]] bool load_pair_table(struct cluster *cluster, const char *path, double threshold,
                                   struct error *error);

/* Frees all that `cluster`, from load_pair_table() or zeroed, owns. */
void free_pair_table(struct cluster *cluster);
