/* A simulated cluster that drives the real planner, as the runner does. The result of each step
 * comes from a callback, which the model, a table of pairs or a unit test supplies. A "host" is an
 * index into the cluster's hosts, as opposed to a node index of one check. */
#pragma once

#include <time.h>

#include "common/name_index.h"
#include "policy/action/drain_record.h"
#include "policy/history/history.h"
#include "policy/report/report.h"

/* The Timeout and Tolerance of every simulated check. */
enum { TIMEOUT_SECONDS = 60 };
static constexpr double TOLERANCE = 0.15;

/* One step of one trial. */
struct simulated_step {
    const struct round *round;
    const struct step *step; /* null in a round that starts workers */
    const int *hosts;        /* of the trial's group */
    int host_count;
    int rail_index;
    int gpu_index; /* of the trial's first GPU among all of the host's, and not only the job's */
    int gpu_count; /* that the job has on each host */
};

/* The hosts of a job, and the GPUs that it has on each. */
struct allocation {
    const int *hosts;
    int host_count;
    int first_gpu_index, gpu_count;
};

struct host {
    char *name;
    /* What Slurm or discovery knows. In a check, the switch with the id 0 is called s1. */
    struct node_topology topology;
    bool is_busy, is_down, is_quarantined, is_drained;
    bool is_contended;               /* another job uses it during the next check */
    struct history baseline_history; /* has no entries */
    struct drain_record drain_record;
};

struct cluster {
    struct host *hosts; /* in the order of their names */
    int host_count;
    struct name_index host_by_name;
    int gpus_per_node;
    enum level level;
    double user_threshold; /* as in struct check; retest jobs have none */
    struct threshold_list thresholds;
    const char *driver_version; /* may be null */
    bool keeps_history;
    double epoch_seconds;      /* the calendar time at which `now_seconds` is 0 */
    double now_seconds;        /* the simulated time */
    clock_t *planner_cpu_time; /* unless null, the planner's real CPU time is added to it */

    void *context; /* for the callbacks */
    /* Returns the outcome of `step`. With OUTCOME_OK, sets `*value` to its result. */
    enum outcome (*measure)(const struct cluster *cluster, const struct simulated_step *step,
                            double *value);
    /* Changes the default inventory of `node`, which is `host` in a new check. May be null. */
    void (*customize_node)(const struct cluster *cluster, int host, struct node *node);
};

/* Appends a host on the switch `switch_id`, or UNKNOWN_SWITCH, to `cluster`. Takes ownership of
 * `name`. */
void cluster_add_host(struct cluster *cluster, char *name, int switch_id);

/* Returns the host of `cluster` that is called `name`, or NO_INDEX. */
int cluster_find_host(const struct cluster *cluster, const char *name);

/* Sets the threshold of `test` at its default size to `min_value`, for all jobs of `cluster`. */
void cluster_set_threshold(struct cluster *cluster, enum test test, double min_value);

/* Resumes each drained host of `cluster`, and clears its drain record. */
void cluster_reset_drains(struct cluster *cluster);

/* Frees all that `cluster` owns, which does not include its context. */
void cluster_free(struct cluster *cluster);

/* Runs a whole check on the `host_count` hosts in `hosts`, and advances the time of `cluster`.
 * `is_retest_job` is as in struct check. The caller frees the result with check_free(). */
struct check cluster_run_check(struct cluster *cluster, const int *hosts, int host_count,
                               bool is_retest_job);

/* Like cluster_run_check(), for a job that has `allocation`. */
struct check cluster_run_allocation_check(struct cluster *cluster,
                                          const struct allocation *allocation, bool is_retest_job);

/* If `cluster` keeps a history, sets the end time of `report` to the current time, and updates the
 * baselines and health records of its nodes from it. */
void cluster_record_report(struct cluster *cluster, struct report *report);
