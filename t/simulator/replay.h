/* Runs jobs on a cluster from a table of pairs, and prints their results as JSON. */
#pragma once

#include "t/simulator/cluster.h"

/* Runs one job on `cluster`, and prints its report as it is after its retest jobs. `node_names` is
 * a comma-separated list of the job's nodes, or null for all. Fails, and prints nothing, if the
 * list is empty or has an unknown or repeated name. */
[[nodiscard]] bool replay_job(struct cluster *cluster, const char *node_names, struct error *error);

/* Runs `job_count` jobs, each on `job_size` hosts of `cluster` in a random order that depends on
 * `seed`. Prints how many jobs drained a node, and for each node how many jobs included it and how
 * many of those drained it. */
void replay_random_jobs(struct cluster *cluster, int job_size, int job_count, int seed);
