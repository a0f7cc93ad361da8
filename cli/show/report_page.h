/* The page of `nccl-check show`. */
#pragma once

#include "cli/render/renderer.h"
#include "cli/show/loaded_report.h"

/* Prints `loaded` as one page through `renderer`. */
void print_report_page(const struct renderer *renderer, const struct loaded_report *loaded);
