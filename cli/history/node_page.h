/* The page of `nccl-check history NODE`. */
#pragma once

#include "cli/render/renderer.h"
#include "policy/history/history.h"

/* Prints `history`, which is that of `node_name` and has at least one entry, through `renderer`. */
void print_node_page(const struct renderer *renderer, const char *node_name,
                     const struct history *history);
