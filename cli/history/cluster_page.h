/* The page of `nccl-check history` without a node. */
#pragma once

#include "cli/history/cluster_summary.h"

/* Prints `cluster`, which has at least one node, through `renderer`. */
void print_cluster_page(const struct renderer *renderer, const struct cluster_summary *cluster);
