/* Explains a run of nccl-tests by the gate's table of causes. */
#pragma once

#include "policy/nccl_tests/run.h"
#include "policy/report/report.h"

struct perf_finding {
    struct cause_text cause;
    int run_number;               /* from 1; 0 for messages that belong to no run */
    struct log_excerpt *evidence; /* the line that shows the cause, or null */
};

struct perf_finding_list {
    struct perf_finding *items;
    int count;
};

/* Appends the causes that match `run` to `findings`, the most specific first. `run_number` is as in
 * struct perf_finding. `is_slow` says that the run is below a threshold. */
void add_run_findings(struct perf_finding_list *findings, const struct perf_run *run,
                      int run_number, bool is_slow);
