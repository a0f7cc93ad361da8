/* The multi-job scenarios of `sim --story`: a series of jobs on one cluster that keeps a history.
 * Its thresholds are so low that only the baselines can detect a fault. */
#pragma once

#include "t/simulator/experiment.h"

/* One run of a scenario. */
struct history_run;

struct history_scenario {
    const char *name;
    const char *description;
    int checks_per_node; /* on average, after the baselines are established */
    /* A quarter of the hosts are slower from the start, and the job size varies. */
    bool is_heterogeneous;
    /* Changes the cluster once the baselines are established. May be null. */
    void (*apply)(struct history_run *run);
    /* Changes it again after each check of the faulty host. May be null. */
    void (*advance)(struct history_run *run);
};

/* A scenario's index is part of its random seed. */
extern const struct history_scenario history_scenarios[];
extern const size_t history_scenario_count;

/* Returns the scenario called `name`, or null. */
const struct history_scenario *find_history_scenario(const char *name);

/* Runs `scenario` `experiment->job_count` times, each on a new cluster, and prints the counts of
 * verdicts and drains as one line of JSON. */
void run_history_experiment(const struct history_scenario *scenario,
                            const struct experiment *experiment);
