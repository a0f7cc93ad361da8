/* A model of Slurm's scheduler for one partition: a queue with backfill, quarantine reservations,
 * and a clock that advances from event to event. Times are by the cluster's clock, in seconds. */
#pragma once

#include "policy/action/job_comment.h"
#include "policy/action/retest.h"
#include "t/simulator/cluster.h"

enum simulated_job_state {
    SIMULATED_JOB_PENDING,
    SIMULATED_JOB_LAUNCHING, /* it has its hosts, and its check starts at its next event */
    SIMULATED_JOB_CHECKING,
    SIMULATED_JOB_RUNNING, /* or it is being stopped */
    SIMULATED_JOB_ENDED,
};

/* A job owns all that it points to. */
struct simulated_job {
    uint32_t id;
    enum simulated_job_state state;
    int *hosts; /* ascending */
    int host_count;
    bool has_required_hosts; /* `hosts` is set at submission, and not by the scheduler */
    /* If a retest job has any, it needs its suspect and any of these, and not all of `hosts`. */
    int *alternative_hosts;
    int alternative_host_count;
    int first_gpu_index, gpu_count;
    double begin_seconds;    /* its earliest start */
    double deadline_seconds; /* it is cancelled if it cannot end by then; 0 for no deadline */
    double time_limit_seconds, run_seconds;
    double start_seconds; /* of its latest attempt, or -INFINITY */
    double event_seconds; /* when its state ends; once it has ended, when it did */

    struct retest_state retest; /* zeroed unless it is a retest job */
    bool is_background;         /* a retest job with the lowest priority */
    struct report report;       /* of its check, while it is being checked */
    int restart_count;
    bool is_requeued;            /* it becomes pending again when it ends */
    struct job_comment *comment; /* its AdminComment, or null */
    struct strings excluded_nodes;
};

struct time_interval {
    double start_seconds, end_seconds;
};

/* What the scheduler knows of one host, besides its struct host. */
struct host_schedule {
    uint32_t used_gpu_mask;
    double busy_until_seconds;   /* the latest time limit of its jobs, or the current time */
    struct time_interval *plans; /* of the pending jobs that are planned to run on it */
    int plan_count;
    double planned_from_seconds; /* the earliest start of `plans`, or INFINITY */
    /* These are valid while it is quarantined. */
    double quarantine_start_seconds, quarantine_end_seconds;
    double last_retest_seconds; /* when the reservation last had a job */
};

struct scheduler {
    struct cluster *cluster;
    struct host_schedule *hosts;
    struct simulated_job **jobs; /* in the order of their submission, until they are purged */
    int job_count;
    uint32_t last_job_id;
    void *context; /* for the callback */
    /* Is called when `host` has been quarantined for `seconds`, and is released. May be null. */
    void (*on_quarantine_end)(void *context, int host, double seconds);
};

/* Returns a scheduler without jobs for `cluster`. The caller frees it. */
struct scheduler create_scheduler(struct cluster *cluster);

/* Frees all that `scheduler` owns, which does not include its cluster. */
void scheduler_free(struct scheduler *scheduler);

/* Queues a job for `host_count` hosts with all their GPUs. It requires `required_hosts`, unless
 * that is null. Returns the job for the caller to complete; it is valid until some time after its
 * end.
 */
struct simulated_job *scheduler_submit_job(struct scheduler *scheduler, const int *required_hosts,
                                           int host_count, double time_limit_seconds);

/* Runs one scheduling pass, without background jobs. Retest jobs have the highest priority, and
 * other jobs follow in the order of their submission. Each eligible retest job, and the first other
 * job that must wait, gets a planned start; a later job takes their hosts only if its time limit
 * ends before that. */
void scheduler_start_jobs(struct scheduler *scheduler);

/* Starts the background jobs whose hosts the latest pass has left free. */
void scheduler_start_background_jobs(struct scheduler *scheduler);

/* Advances the clock to the next event, and expires the quarantines and deadlines that are due.
 * Sets
 * `*job` to the job whose state has ended, for the caller to advance, or to null if the event only
 * calls for a scheduling pass. Returns false if no event remains. */
bool scheduler_wait_for_event(struct scheduler *scheduler, struct simulated_job **job);

/* Ends or requeues `job`, which may be pending, and so frees its hosts at the next pass. */
void scheduler_end_job(const struct scheduler *scheduler, struct simulated_job *job);

/* Quarantines `host` until `end_seconds`. Slurm ends it
 * earlier if it has no retest job for two minutes. */
void scheduler_quarantine_host(struct scheduler *scheduler, int host, double end_seconds);

/* Ends the quarantine of `host`, if it has one. */
void scheduler_release_host(struct scheduler *scheduler, int host);

/* Returns true if `host` is neither down nor drained; it may be quarantined. */
bool is_host_in_service(const struct host *host);

/* Returns true if `job` is launching, being checked or running. */
bool has_job_allocation(const struct simulated_job *job);

/* Returns the bits of the GPUs that `job` has on each of its hosts. */
uint32_t get_job_gpu_mask(const struct simulated_job *job);
