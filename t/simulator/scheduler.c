/* The scheduling pass and the event loop of the Slurm model. */
#include "t/simulator/scheduler.h"

#include <math.h>
#include <sys/param.h>

/* The time from a job's allocation to the start of its check. */
static constexpr double LAUNCH_SECONDS = 2;
/* A job whose begin time has come waits for the next pass, at worst that of the backfill timer. */
static constexpr double BACKFILL_INTERVAL_SECONDS = 30;
/* The time from a requeue to the job's next begin time. */
static constexpr double RESTART_DELAY_SECONDS = 10;
/* Slurm's MinJobAge: an ended job is listed for this long. */
static constexpr double MIN_JOB_AGE_SECONDS = 300;
/* The PURGE_COMP time of a quarantine's reservation. */
static constexpr double UNUSED_RESERVATION_SECONDS = 120;

struct scheduler create_scheduler(struct cluster *cluster)
{
    return (struct scheduler){cluster,
                              xcalloc((size_t)cluster->host_count, sizeof(struct host_schedule))};
}

static void destroy_job(struct simulated_job *job)
{
    if (job->comment)
        job_comment_free(job->comment);
    free(job->comment);
    free(job->hosts);
    free(job->alternative_hosts);
    retest_state_free(&job->retest);
    report_free(&job->report);
    strings_free(&job->excluded_nodes);
    free(job);
}

void scheduler_free(struct scheduler *scheduler)
{
    for (int i = 0; i < scheduler->job_count; i++)
        destroy_job(scheduler->jobs[i]);
    for (int host = 0; host < scheduler->cluster->host_count; host++)
        free(scheduler->hosts[host].plans);
    free(scheduler->jobs);
    free(scheduler->hosts);
}

bool is_host_in_service(const struct host *host)
{
    return !host->is_down && !host->is_drained;
}

bool has_job_allocation(const struct simulated_job *job)
{
    return job->state != SIMULATED_JOB_PENDING && job->state != SIMULATED_JOB_ENDED;
}

uint32_t get_job_gpu_mask(const struct simulated_job *job)
{
    return (uint32_t)(((UINT64_C(1) << job->gpu_count) - 1) << job->first_gpu_index);
}

static int compare_hosts(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

struct simulated_job *scheduler_submit_job(struct scheduler *scheduler, const int *required_hosts,
                                           int host_count, double time_limit_seconds)
{
    struct simulated_job *job = xcalloc(1, sizeof *job);
    job->id = ++scheduler->last_job_id;
    job->hosts = xcalloc((size_t)host_count, sizeof *job->hosts);
    job->host_count = host_count;
    job->has_required_hosts = required_hosts != nullptr;
    job->start_seconds = -INFINITY;
    job->gpu_count = scheduler->cluster->gpus_per_node;
    job->time_limit_seconds = time_limit_seconds;
    for (int i = 0; required_hosts && i < host_count; i++)
        job->hosts[i] = required_hosts[i];
    qsort(job->hosts, (size_t)host_count, sizeof *job->hosts, compare_hosts);
    *PUSH(scheduler->jobs, scheduler->job_count) = job;
    return job;
}

static void occupy_hosts(struct scheduler *scheduler, const struct simulated_job *job)
{
    uint32_t gpu_mask = get_job_gpu_mask(job);
    for (int i = 0; i < job->host_count; i++) {
        struct host_schedule *host = &scheduler->hosts[job->hosts[i]];
        host->used_gpu_mask |= gpu_mask;
        host->busy_until_seconds =
            MAX(host->busy_until_seconds, job->start_seconds + job->time_limit_seconds);
    }
}

static void launch_job(struct scheduler *scheduler, struct simulated_job *job)
{
    job->state = SIMULATED_JOB_LAUNCHING;
    job->start_seconds = scheduler->cluster->now_seconds;
    job->event_seconds = job->start_seconds + LAUNCH_SECONDS;
    occupy_hosts(scheduler, job);
}

/* Returns true if `job` may run on `host_index` once that is free. A retest job may use the
 * reservation of its own suspect. */
static bool is_host_usable(const struct scheduler *scheduler, const struct simulated_job *job,
                           int host_index)
{
    const struct host *host = &scheduler->cluster->hosts[host_index];
    if (host->is_quarantined &&
        cluster_find_host(scheduler->cluster, job->retest.suspect) != host_index)
        return false;
    return is_host_in_service(host) &&
           (job->excluded_nodes.count == 0 || !strings_contain(&job->excluded_nodes, host->name));
}

static bool can_start_on_host(const struct scheduler *scheduler, const struct simulated_job *job,
                              int host_index)
{
    const struct host_schedule *host = &scheduler->hosts[host_index];
    return scheduler->cluster->now_seconds + job->time_limit_seconds <=
               host->planned_from_seconds &&
           (host->used_gpu_mask & get_job_gpu_mask(job)) == 0 &&
           is_host_usable(scheduler, job, host_index);
}

/* Returns the first time, not before `earliest_seconds`, from which `host` is certainly free for
 * the time limit of `job`. That may be in a gap between its plans. */
static double find_free_time(const struct host_schedule *host, const struct simulated_job *job,
                             double earliest_seconds)
{
    double seconds = MAX(earliest_seconds, host->busy_until_seconds);
    for (int i = 0; i < host->plan_count;) {
        const struct time_interval *plan = &host->plans[i++];
        if (seconds < plan->end_seconds &&
            seconds + job->time_limit_seconds > plan->start_seconds) {
            seconds = plan->end_seconds;
            i = 0;
        }
    }
    return seconds;
}

/* Plans `job` at the first time when all its `hosts` are certainly free. */
static void plan_job_start(struct scheduler *scheduler, const struct simulated_job *job)
{
    double start_seconds = 0;
    for (double previous_seconds = -1; start_seconds > previous_seconds;) {
        previous_seconds = start_seconds;
        for (int i = 0; i < job->host_count; i++)
            start_seconds = find_free_time(&scheduler->hosts[job->hosts[i]], job, start_seconds);
    }
    for (int i = 0; i < job->host_count; i++) {
        struct host_schedule *host = &scheduler->hosts[job->hosts[i]];
        host->planned_from_seconds = MIN(host->planned_from_seconds, start_seconds);
        *PUSH(host->plans, host->plan_count) =
            (struct time_interval){start_seconds, start_seconds + job->time_limit_seconds};
    }
}

static void schedule_on_required_hosts(struct scheduler *scheduler, struct simulated_job *job)
{
    bool can_start = true;
    for (int i = 0; i < job->host_count; i++) {
        if (!is_host_usable(scheduler, job, job->hosts[i]))
            return;
        can_start &= can_start_on_host(scheduler, job, job->hosts[i]);
    }
    if (can_start)
        launch_job(scheduler, job);
    else if (job->retest.suspect && !job->is_background)
        plan_job_start(scheduler, job);
}

/* Launches `job` on the first of the `count` hosts in `candidates` that it can start on. Returns
 * false if they are too few. */
static bool try_launch_job(struct scheduler *scheduler, struct simulated_job *job,
                           const int *candidates, int count)
{
    int found_count = 0;
    for (int i = 0; found_count < job->host_count; i++) {
        if (count - i < job->host_count - found_count)
            return false;
        if (can_start_on_host(scheduler, job, candidates[i]))
            job->hosts[found_count++] = candidates[i];
    }
    launch_job(scheduler, job);
    return true;
}

/* Plans the start of `job` on the hosts that are free first. Returns false if too few are usable.
 */
static bool plan_on_earliest_hosts(struct scheduler *scheduler, struct simulated_job *job)
{
    const struct host_schedule *hosts = scheduler->hosts;
    int found_count = 0;
    for (int host = 0; host < scheduler->cluster->host_count; host++) {
        /* An insertion sort that keeps only the first `host_count`. */
        int position = found_count;
        double free_seconds = find_free_time(&hosts[host], job, 0);
        while (position > 0 &&
               find_free_time(&hosts[job->hosts[position - 1]], job, 0) > free_seconds)
            position--;
        if (position == job->host_count || !is_host_usable(scheduler, job, host))
            continue;
        found_count = MIN(found_count + 1, job->host_count);
        for (int i = found_count - 1; i > position; i--)
            job->hosts[i] = job->hosts[i - 1];
        job->hosts[position] = host;
    }
    if (found_count == job->host_count)
        plan_job_start(scheduler, job);
    return found_count == job->host_count;
}

static bool is_job_eligible(const struct scheduler *scheduler, const struct simulated_job *job)
{
    return job->state == SIMULATED_JOB_PENDING &&
           job->begin_seconds <= scheduler->cluster->now_seconds;
}

static void start_user_jobs(struct scheduler *scheduler)
{
    const struct cluster *cluster = scheduler->cluster;
    uint32_t all_gpus_mask =
        get_job_gpu_mask(&(struct simulated_job){.gpu_count = cluster->gpus_per_node});
    AUTO_FREE int *candidates = xcalloc((size_t)cluster->host_count, sizeof *candidates);
    int candidate_count = 0;
    for (int host = 0; host < cluster->host_count; host++)
        if (scheduler->hosts[host].used_gpu_mask != all_gpus_mask &&
            is_host_in_service(&cluster->hosts[host]))
            candidates[candidate_count++] = host;
    bool has_planned_job = false;
    for (int i = 0; candidate_count > 0 && i < scheduler->job_count; i++) {
        struct simulated_job *job = scheduler->jobs[i];
        if (job->retest.suspect || !is_job_eligible(scheduler, job))
            continue;
        if (job->has_required_hosts)
            schedule_on_required_hosts(scheduler, job);
        else if (!try_launch_job(scheduler, job, candidates, candidate_count) && !has_planned_job)
            has_planned_job = plan_on_earliest_hosts(scheduler, job);
    }
}

/* Returns the time from which `job` can have `host`, for the choice among alternatives. */
static double get_available_seconds(const struct scheduler *scheduler,
                                    const struct simulated_job *job, int host)
{
    return can_start_on_host(scheduler, job, host)
               ? -INFINITY
               : find_free_time(&scheduler->hosts[host], job, 0);
}

/* Sets the `hosts` of `job` to its suspect and the alternatives that are available first. Returns
 * false if too few are usable. */
static bool choose_alternative_hosts(const struct scheduler *scheduler, struct simulated_job *job)
{
    int *alternatives = job->alternative_hosts;
    job->hosts[0] = cluster_find_host(scheduler->cluster, job->retest.suspect);
    /* A selection sort of the first few. */
    for (int position = 0; position < job->host_count - 1; position++) {
        int best_index = NO_INDEX;
        for (int i = position; i < job->alternative_host_count; i++)
            if (is_host_usable(scheduler, job, alternatives[i]) &&
                (best_index == NO_INDEX ||
                 get_available_seconds(scheduler, job, alternatives[i]) <
                     get_available_seconds(scheduler, job, alternatives[best_index])))
                best_index = i;
        if (best_index == NO_INDEX)
            return false;
        job->hosts[position + 1] = alternatives[best_index];
        alternatives[best_index] = alternatives[position];
        alternatives[position] = job->hosts[position + 1];
    }
    qsort(job->hosts, (size_t)job->host_count, sizeof *job->hosts, compare_hosts);
    return true;
}

static void start_retest_jobs(struct scheduler *scheduler, bool is_background)
{
    for (int i = 0; i < scheduler->job_count; i++) {
        struct simulated_job *job = scheduler->jobs[i];
        if (job->retest.suspect && job->is_background == is_background &&
            is_job_eligible(scheduler, job) &&
            (job->alternative_host_count == 0 || choose_alternative_hosts(scheduler, job)))
            schedule_on_required_hosts(scheduler, job);
    }
}

void scheduler_start_background_jobs(struct scheduler *scheduler)
{
    start_retest_jobs(scheduler, true);
}

void scheduler_start_jobs(struct scheduler *scheduler)
{
    for (int i = 0; i < scheduler->cluster->host_count; i++) {
        struct host_schedule *host = &scheduler->hosts[i];
        host->used_gpu_mask = 0;
        host->busy_until_seconds = scheduler->cluster->now_seconds;
        host->planned_from_seconds = INFINITY;
        host->plan_count = 0;
    }
    for (int i = 0; i < scheduler->job_count; i++)
        if (has_job_allocation(scheduler->jobs[i]))
            occupy_hosts(scheduler, scheduler->jobs[i]);
    start_retest_jobs(scheduler, false);
    start_user_jobs(scheduler);
}

void scheduler_end_job(const struct scheduler *scheduler, struct simulated_job *job)
{
    job->event_seconds = scheduler->cluster->now_seconds;
    job->state = job->is_requeued ? SIMULATED_JOB_PENDING : SIMULATED_JOB_ENDED;
    if (!job->is_requeued)
        return;
    job->is_requeued = false;
    job->has_required_hosts = false;
    job->deadline_seconds = 0;
    job->restart_count++;
    job->begin_seconds = job->event_seconds + RESTART_DELAY_SECONDS;
}

void scheduler_quarantine_host(struct scheduler *scheduler, int host, double end_seconds)
{
    struct host_schedule *schedule = &scheduler->hosts[host];
    if (!scheduler->cluster->hosts[host].is_quarantined)
        schedule->quarantine_start_seconds = scheduler->cluster->now_seconds;
    schedule->last_retest_seconds = scheduler->cluster->now_seconds;
    schedule->quarantine_end_seconds = end_seconds;
    scheduler->cluster->hosts[host].is_quarantined = true;
}

void scheduler_release_host(struct scheduler *scheduler, int host)
{
    struct cluster *cluster = scheduler->cluster;
    if (cluster->hosts[host].is_quarantined && scheduler->on_quarantine_end)
        scheduler->on_quarantine_end(scheduler->context, host,
                                     cluster->now_seconds -
                                         scheduler->hosts[host].quarantine_start_seconds);
    cluster->hosts[host].is_quarantined = false;
}

static double get_quarantine_expiry(const struct host_schedule *host)
{
    return MIN(host->quarantine_end_seconds,
               host->last_retest_seconds + UNUSED_RESERVATION_SECONDS);
}

static double get_next_backfill_seconds(double after_seconds)
{
    return (floor(after_seconds / BACKFILL_INTERVAL_SECONDS) + 1) * BACKFILL_INTERVAL_SECONDS;
}

static double get_latest_start(const struct simulated_job *job)
{
    return job->deadline_seconds > 0 ? job->deadline_seconds - job->time_limit_seconds : INFINITY;
}

static double get_job_event_seconds(const struct simulated_job *job, double now_seconds)
{
    if (job->state != SIMULATED_JOB_PENDING)
        return has_job_allocation(job) ? job->event_seconds : INFINITY;
    if (job->begin_seconds > now_seconds)
        return get_next_backfill_seconds(job->begin_seconds);
    return job->deadline_seconds > 0
               ? get_next_backfill_seconds(MAX(now_seconds, get_latest_start(job)))
               : INFINITY;
}

/* Purges old jobs, and cancels those that can no longer meet their deadline. */
static void expire_jobs(struct scheduler *scheduler)
{
    double now_seconds = scheduler->cluster->now_seconds;
    int kept_count = 0;
    for (int i = 0; i < scheduler->job_count; i++) {
        struct simulated_job *job = scheduler->jobs[i];
        if (job->retest.suspect && job->state != SIMULATED_JOB_ENDED)
            scheduler->hosts[cluster_find_host(scheduler->cluster, job->retest.suspect)]
                .last_retest_seconds = now_seconds;
        bool is_late = job->state == SIMULATED_JOB_PENDING && now_seconds > get_latest_start(job);
        bool is_old = job->state == SIMULATED_JOB_ENDED &&
                      now_seconds > job->event_seconds + MIN_JOB_AGE_SECONDS;
        if (is_late || is_old)
            destroy_job(job);
        else
            scheduler->jobs[kept_count++] = job;
    }
    scheduler->job_count = kept_count;
}

bool scheduler_wait_for_event(struct scheduler *scheduler, struct simulated_job **job)
{
    struct cluster *cluster = scheduler->cluster;
    double event_seconds = INFINITY;
    for (int host = 0; host < cluster->host_count; host++)
        if (cluster->hosts[host].is_quarantined)
            event_seconds = MIN(event_seconds, get_quarantine_expiry(&scheduler->hosts[host]));
    *job = nullptr;
    for (int i = 0; i < scheduler->job_count; i++) {
        double seconds = get_job_event_seconds(scheduler->jobs[i], cluster->now_seconds);
        if (seconds >= event_seconds)
            continue;
        event_seconds = seconds;
        *job = has_job_allocation(scheduler->jobs[i]) ? scheduler->jobs[i] : nullptr;
    }
    if (isinf(event_seconds))
        return false;
    cluster->now_seconds = MAX(cluster->now_seconds, event_seconds);
    expire_jobs(scheduler);
    for (int host = 0; host < cluster->host_count; host++)
        if (cluster->hosts[host].is_quarantined &&
            get_quarantine_expiry(&scheduler->hosts[host]) <= cluster->now_seconds)
            scheduler_release_host(scheduler, host);
    return true;
}
