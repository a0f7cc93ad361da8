/* Runs the gate's decisions on one report, and the retest jobs that follow from it. The cluster has
 * no MaxDrain and no other jobs, so no retest job waits for a busy peer. */
#pragma once

#include "policy/report/report.h"
#include "t/simulator/cluster.h"

struct released_suspect {
    char *node_name, *reason;
};

struct retest_summary {
    int retest_job_count;
    struct released_suspect *released; /* the suspects whose retests ended without a drain */
    int released_count;
    /* The suspects that were drained on the evidence of several retest jobs, and those of them that
     * no peer on the same switch was tested with. */
    struct strings promoted_suspects, uplink_candidates;
};

/* Acts on `report`, which is of a check in `cluster`, and runs all retest jobs to their end.
 * Afterwards the faulty nodes of `report` are all that were drained, it has no suspects, and its
 * fault domain is what the retests have shown. The caller frees the result. */
struct retest_summary simulate_gate_actions(struct cluster *cluster, struct report *report);

/* Frees all that `summary` owns, and zeroes it. */
void retest_summary_free(struct retest_summary *summary);
