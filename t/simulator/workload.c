/* Generates the users' jobs. All parameters are assumptions. */
#include "t/simulator/workload.h"

#include <math.h>

const char *const load_names[] = {"backfill", "full", "shared", nullptr};

enum { PENDING_JOB_COUNT = 50 };

/* A time limit is lognormal within these bounds, and 1 to 3 times the job's run time. */
static constexpr double MEDIAN_TIME_LIMIT_SECONDS = 2 * 3600;
static constexpr double TIME_LIMIT_SIGMA = 1.5;
static constexpr double MIN_TIME_LIMIT_SECONDS = 5 * 60;
static constexpr double MAX_TIME_LIMIT_SECONDS = 3 * 24 * 3600;
static constexpr double MAX_OVERESTIMATE_RATIO = 3;

static double draw_time_limit(struct random *random)
{
    double seconds = MEDIAN_TIME_LIMIT_SECONDS * exp(TIME_LIMIT_SIGMA * draw_normal(random));
    return fmin(fmax(seconds, MIN_TIME_LIMIT_SECONDS), MAX_TIME_LIMIT_SECONDS);
}

/* A job's size is log-uniform. */
static void submit_random_job(struct workload *workload, struct scheduler *scheduler)
{
    struct random *random = &workload->random;
    int host_count = (int)pow(workload->max_job_size + 1, draw_fraction(random));
    struct simulated_job *job =
        scheduler_submit_job(scheduler, nullptr, host_count, draw_time_limit(random));
    job->run_seconds = job->time_limit_seconds / draw_uniform(random, 1, MAX_OVERESTIMATE_RATIO);
    if (workload->load == LOAD_SHARED && job->gpu_count > 1 && draw_index(random, 2) == 0) {
        job->gpu_count /= 2;
        job->first_gpu_index = draw_index(random, 2) * job->gpu_count;
    }
}

/* Returns true if it has submitted a job. */
static bool fill_queue(struct workload *workload, struct scheduler *scheduler)
{
    int pending_count = 0;
    for (int i = 0; i < scheduler->job_count; i++)
        pending_count += scheduler->jobs[i]->state == SIMULATED_JOB_PENDING &&
                         !scheduler->jobs[i]->retest.suspect;
    for (int i = pending_count; i < PENDING_JOB_COUNT; i++)
        submit_random_job(workload, scheduler);
    return pending_count < PENDING_JOB_COUNT;
}

/* Each such job runs for its whole time limit, which ends before its host's planned job. Returns
 * true if it has submitted one. */
static bool fill_idle_hosts(struct workload *workload, struct scheduler *scheduler)
{
    const struct cluster *cluster = scheduler->cluster;
    bool has_submitted = false;
    for (int host = 0; host < cluster->host_count; host++) {
        const struct host_schedule *schedule = &scheduler->hosts[host];
        if (schedule->used_gpu_mask != 0 || cluster->hosts[host].is_quarantined ||
            !is_host_in_service(&cluster->hosts[host]))
            continue;
        double free_seconds = floor(schedule->planned_from_seconds - cluster->now_seconds);
        if (free_seconds < MIN_TIME_LIMIT_SECONDS)
            continue;
        double seconds = fmin(free_seconds, draw_time_limit(&workload->random));
        struct simulated_job *job = scheduler_submit_job(scheduler, &host, 1, seconds);
        job->run_seconds = seconds - TIMEOUT_SECONDS;
        /* It is cancelled unless it starts now. */
        job->deadline_seconds = cluster->now_seconds + seconds;
        has_submitted = true;
    }
    return has_submitted;
}

void schedule_workload(struct workload *workload, struct scheduler *scheduler)
{
    do
        scheduler_start_jobs(scheduler);
    while (fill_queue(workload, scheduler));
    if (workload->load == LOAD_FULL && fill_idle_hosts(workload, scheduler))
        scheduler_start_jobs(scheduler);
    scheduler_start_background_jobs(scheduler);
}
