/* The JSON output of jobs on a table of pairs. It goes to standard output. */
#pragma once

#include "t/simulator/executor.h"

struct host_drain_counts {
    const char *name;
    int job_count;   /* that included the host */
    int drain_count; /* of those jobs, the ones that drained it */
};

struct replay_counts {
    int job_size, job_count;
    int draining_job_count;
    struct host_drain_counts *hosts; /* those that were in any job, in the order of their first */
    int host_count;
};

/* Prints `report`, with the results of its retest jobs from `retests`. */
void print_replayed_report(const struct report *report, const struct retest_summary *retests);

/* Prints `counts` as one line. */
void print_replay_counts(const struct replay_counts *counts);
