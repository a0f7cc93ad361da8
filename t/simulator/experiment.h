/* Monte Carlo experiments: many jobs on the model, whose verdicts are compared with the injected
 * faults. Each prints its result to standard output as one line of JSON. */
#pragma once

#include "t/simulator/scenarios.h"

struct experiment {
    const struct scenario *scenario; /* null in a history experiment */
    enum layout layout;
    int job_size; /* in hosts */
    int gpus_per_node;
    int job_count; /* in a history experiment, the number of runs */
    int seed;
    int baseline_percent; /* of each host's nominal busbw; 0 for no baselines */
};

/* The first fields of each result. */
struct experiment_header {
    char *scenario_name; /* not owned */
    enum layout layout;
    int job_size, job_count;
};

/* Describes struct experiment_header. */
extern const struct schema experiment_header_schema;

/* Returns the header of `experiment`. It points to `scenario_name`. */
struct experiment_header create_experiment_header(const char *scenario_name,
                                                  const struct experiment *experiment);

/* Prints `result`, which `schema` describes. */
void print_experiment_result(const struct schema *schema, const void *result);

/* Runs the jobs of `experiment`, and prints the counts of their verdicts and drains. */
void run_experiment(const struct experiment *experiment);

/* Runs the jobs of `experiment`, and prints the CPU time and memory that planning and the report
 * need. */
void run_cost_experiment(const struct experiment *experiment);
