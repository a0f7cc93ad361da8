/* `sim --busy`: a stream of jobs on a cluster that keeps its history, and in which retest jobs
 * compete with users' jobs. Faults last until their hosts are drained and repaired. */
#pragma once

#include "t/simulator/experiment.h"
#include "t/simulator/workload.h"

enum { MAX_CONCURRENT_FAULT_COUNT = MAX_HOST_FAULT_COUNT - MAX_SCENARIO_FAULT_COUNT };

struct busy_parameters {
    int host_count;
    int node_check_count; /* at least this many run, in users' jobs of two or more hosts */
    int fault_count;      /* of hosts at one time; 0 selects 4% of the hosts */
    enum load load;
    bool has_local_state;         /* as in struct site */
    const char *traced_node_name; /* each check of it and action on it is logged; may be null */
};

/* Runs the scenario of `experiment` with jobs of up to its job size. Prints the counts of drains
 * and quarantines as one line of JSON, and logs each result that misses a target. Fails if the
 * job size does not suit the number of hosts, or the traced node does not exist. */
[[nodiscard]] bool run_busy_experiment(const struct experiment *experiment,
                                       const struct busy_parameters *parameters,
                                       struct error *error);
