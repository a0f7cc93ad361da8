/* The text output of `nccl-check judge`. */
#pragma once

#include "policy/nccl_tests/perf_report.h"

/* Prints `report` for a terminal on standard output. */
void print_perf_report(const struct perf_report *report);
