/* The time that NCCL spent in each phase of creating a communicator, from the `Init timings` line
 * that it logs from release 2.22 on. It excludes the connections that a first operation makes. */
#pragma once

#include "common/schema.h"

/* In seconds, with NCCL's names. A phase that the release does not report is 0. */
struct init_timings {
    double total; /* 0 if there are no timings */
    double kernels, alloc, bootstrap, allgathers, topo, graphs, connections, rest;
};

extern const struct schema init_timings_schema;

/* If `line` of NCCL's log is an `Init timings` line, overwrites `timings` with its values. */
void parse_init_timings(const char *line, struct init_timings *timings);

/* Overwrites `slowest` with `timings` if those have the higher total. */
void keep_slowest_init_timings(struct init_timings *slowest, const struct init_timings *timings);
