/* The text output of `nccl-check config`. */
#pragma once

#include "cli/config/summary.h"

/* Prints `summary`, which must be valid, on standard output, with settings in directive syntax. */
void print_config_summary(const struct config_summary *summary);
