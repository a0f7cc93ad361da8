/* Injects and repairs the faults of a busy cluster, and counts what the gate does about them. */
#include "t/simulator/busy_experiment.h"

#include <math.h>
#include <sys/param.h>

#include "t/simulator/gate.h"
#include "t/simulator/trace.h"

enum {
    /* By default, a scenario of host faults keeps one host in this many faulty. */
    HOSTS_PER_FAULT = 25,

    /* A fault should be drained after at most this many users' jobs that exercise it. */
    TARGET_JOB_COUNT = 3,
    /* After more than this many, and a day after the first, it counts as missed. An administrator
     * then drains its host. */
    MAX_JOB_COUNT = 10,
    /* The largest job may have one host in this many. */
    MIN_HOSTS_PER_JOB_HOST = 2,
    MIN_HOST_COUNT = 8,
};

static constexpr double EPOCH_SECONDS = 1.8e9;
static constexpr double DAY_SECONDS = 24 * 3600;
/* A fault of the fabric or the site is replaced by a new one after this time. */
static constexpr double PERIOD_SECONDS = 3 * DAY_SECONDS;
/* A fault also counts as missed this long after its first job, however few follow. */
static constexpr double MAX_FAULT_AGE_SECONDS = 7 * DAY_SECONDS;
/* The time from a drain to the host's repair and resume. */
static constexpr double REPAIR_SECONDS = 3600;
/* Quarantines of one host count as one if less than this time is between them. */
static constexpr double QUARANTINE_GAP_SECONDS = 600;
static constexpr double TARGET_QUARANTINE_SECONDS = 600;
static constexpr double DEFAULT_MAX_DRAIN_FRACTION = 0.1;

/* "Faulty" and "healthy" refer to the injected faults, not to verdicts. */
struct busy_counts {
    struct experiment_header header; /* its jobs are the attempts of users' jobs */
    enum load load;
    bool has_local_state;
    int node_check_count; /* in users' jobs of two or more hosts */
    double day_count, idle_host_seconds, idle_fraction;
    int healthy_stopped_job_count; /* requeued or cancelled, with no faulty host */
    int retest_job_count;
    double retest_wait_seconds, mean_retest_wait_seconds; /* from a job's begin time to its start */
    int healthy_drained_count;
    int healthy_quarantined_count; /* each host at most once in a period */
    int long_quarantine_count;     /* of healthy hosts, above TARGET_QUARANTINE_SECONDS */
    double max_quarantine_seconds, max_daily_quarantine_seconds; /* of a healthy host */
    int faulty_count;                                            /* drained or missed */
    int faulty_drained_count;
    int faulty_drained_in_time_count; /* by TARGET_JOB_COUNT */
    int faulty_drained_late_count;    /* only after MAX_JOB_COUNT */
    int max_exercising_job_count;     /* of a drained fault */
};

#define SCHEMA_STRUCT struct busy_counts
static const struct schema busy_counts_schema = SCHEMA(
    OBJECT_FIELD(nullptr, header, &experiment_header_schema), ENUM_FIELD("load", load, load_names),
    FIELD("local_state", has_local_state), FIELD("node_checks", node_check_count),
    FIELD("days", day_count), FIELD("idle_fraction", idle_fraction),
    FIELD("healthy_jobs_stopped", healthy_stopped_job_count),
    FIELD("retest_jobs", retest_job_count), FIELD("mean_retest_wait", mean_retest_wait_seconds),
    FIELD("healthy_drained", healthy_drained_count),
    FIELD("healthy_quarantined", healthy_quarantined_count),
    FIELD("long_quarantines", long_quarantine_count),
    FIELD("max_quarantine", max_quarantine_seconds),
    FIELD("max_daily_quarantine", max_daily_quarantine_seconds), FIELD("faulty", faulty_count),
    FIELD("faulty_drained", faulty_drained_count),
    FIELD("faulty_drained_in_time", faulty_drained_in_time_count),
    FIELD("faulty_drained_late", faulty_drained_late_count), FIELD("max_jobs_until_drain", max_exercising_job_count));
#undef SCHEMA_STRUCT

struct host_record {
    int exercising_job_count; /* since its fault was injected */
    double first_job_seconds; /* when the first of those was checked */
    double repair_seconds;    /* while it is drained */
    int last_quarantine_period;
    double last_release_seconds;
    double quarantine_seconds, daily_quarantine_seconds; /* up to its last release */
};

struct busy_run {
    const struct scenario *scenario;
    struct model model;
    struct site site;
    struct host_record *hosts;
    int period; /* from 1 */
    bool has_host_faults;
    int fault_count; /* of hosts at one time */
    int traced_host; /* or NO_INDEX */
    struct busy_counts counts;
};

/* Returns true if `job` would have used the faulty part of the host of `fault`. */
static bool exercises_fault(const struct model *model, const struct simulated_job *job,
                            const struct host_fault *fault)
{
    bool has_rail = false, has_clique_peer = false;
    for (int i = 0; i < job->gpu_count; i++)
        has_rail |= is_rail_affected(fault, job->first_gpu_index + i);
    for (int i = 0; i < job->host_count; i++)
        has_clique_peer |= job->hosts[i] != fault->host &&
                           model->host_groups[job->hosts[i]] == model->host_groups[fault->host];
    if (fault->stage == STAGE_NVLINK)
        return has_rail && has_clique_peer;
    return has_rail && job->host_count >= get_stage(fault->stage)->group_node_count;
}

static void count_check(void *context, const struct simulated_job *job)
{
    struct busy_run *run = context;
    trace_check(&run->model, run->traced_host, job);
    if (job->retest.suspect) {
        run->counts.retest_job_count++;
        run->counts.retest_wait_seconds += job->start_seconds - job->begin_seconds;
        return;
    }
    run->counts.header.job_count++;
    run->counts.node_check_count += job->host_count > 1 ? job->host_count : 0;
    for (int i = 0; i < job->host_count; i++) {
        const struct host_fault *fault = model_find_fault(&run->model, job->hosts[i]);
        struct host_record *record = &run->hosts[job->hosts[i]];
        if (fault && exercises_fault(&run->model, job, fault) &&
            record->exercising_job_count++ == 0)
            record->first_job_seconds = run->model.cluster.now_seconds;
    }
}

static void count_drain(struct busy_run *run, int host, const struct report *report)
{
    struct busy_counts *counts = &run->counts;
    int job_count = run->hosts[host].exercising_job_count;
    run->hosts[host].repair_seconds = run->model.cluster.now_seconds + REPAIR_SECONDS;
    if (!model_find_fault(&run->model, host)) {
        const struct flagged_entry *entry =
            report_find_flagged(report, run->model.cluster.hosts[host].name);
        counts->healthy_drained_count++;
        log_host_event(&run->model, host,
                       xformat("healthy, but drained by a %s job (%s): %s",
                               report->header.is_retest_job ? "retest" : "user's", entry->rule_id,
                               entry->evidence));
        return;
    }
    counts->faulty_count++;
    counts->faulty_drained_count++;
    counts->faulty_drained_in_time_count += job_count <= TARGET_JOB_COUNT;
    counts->faulty_drained_late_count += job_count > MAX_JOB_COUNT;
    counts->max_exercising_job_count = MAX(counts->max_exercising_job_count, job_count);
    if (job_count > TARGET_JOB_COUNT)
        log_host_event(&run->model, host,
                       xformat("faulty, and drained only after %d jobs", job_count));
}

static bool has_faulty_host(const struct model *model, const struct simulated_job *job)
{
    for (int i = 0; i < job->host_count; i++)
        if (model_find_fault(model, job->hosts[i]))
            return true;
    return false;
}

static void count_action(void *context, const struct simulated_job *job,
                         const struct action *action)
{
    struct busy_run *run = context;
    int host = cluster_find_host(&run->model.cluster, action->node_name);
    trace_action(&run->model, run->traced_host, action);
    if (action->type == ACTION_DRAIN_NODE)
        count_drain(run, host, &job->report);
    if (action->type == ACTION_REQUEUE_JOB || action->type == ACTION_CANCEL_JOB)
        run->counts.healthy_stopped_job_count += !has_faulty_host(&run->model, job);
}

static void count_quarantine(void *context, int host, double seconds)
{
    struct busy_run *run = context;
    struct busy_counts *counts = &run->counts;
    struct host_record *record = &run->hosts[host];
    double now_seconds = run->model.cluster.now_seconds;
    if (model_find_fault(&run->model, host))
        return;
    counts->healthy_quarantined_count += record->last_quarantine_period != run->period;
    record->last_quarantine_period = run->period;
    if (now_seconds - seconds >= record->last_release_seconds + QUARANTINE_GAP_SECONDS)
        record->quarantine_seconds = 0;
    if (floor(now_seconds / DAY_SECONDS) > floor(record->last_release_seconds / DAY_SECONDS))
        record->daily_quarantine_seconds = 0;
    record->last_release_seconds = now_seconds;
    record->quarantine_seconds += seconds;
    record->daily_quarantine_seconds += seconds;
    counts->max_quarantine_seconds =
        MAX(counts->max_quarantine_seconds, record->quarantine_seconds);
    counts->max_daily_quarantine_seconds =
        MAX(counts->max_daily_quarantine_seconds, record->daily_quarantine_seconds);
    if (record->quarantine_seconds <= TARGET_QUARANTINE_SECONDS)
        return;
    counts->long_quarantine_count++;
    log_host_event(&run->model, host,
                   xformat("healthy, but quarantined for %.0f s", record->quarantine_seconds));
}

static void repair_host(struct busy_run *run, int host)
{
    struct cluster_faults *faults = &run->model.faults;
    for (int i = 0; i < faults->host_fault_count; i++)
        if (faults->host_faults[i].host == host)
            faults->host_faults[i] = faults->host_faults[--faults->host_fault_count];
    run->hosts[host].exercising_job_count = 0;
    run->model.cluster.hosts[host].is_drained = false;
}

static bool is_fault_missed(const struct host_record *record, double now_seconds)
{
    double age_seconds = now_seconds - record->first_job_seconds;
    return (record->exercising_job_count > MAX_JOB_COUNT && age_seconds > DAY_SECONDS) ||
           (record->exercising_job_count > 0 && age_seconds > MAX_FAULT_AGE_SECONDS);
}

/* A host is not repaired while it has a job, whose check may still flag it. */
static void maintain_hosts(struct busy_run *run)
{
    struct cluster *cluster = &run->model.cluster;
    for (int i = 0; i < cluster->host_count; i++) {
        struct host *host = &cluster->hosts[i];
        struct host_record *record = &run->hosts[i];
        if (host->is_drained) {
            if (cluster->now_seconds >= record->repair_seconds && !host->is_quarantined &&
                run->site.scheduler.hosts[i].used_gpu_mask == 0)
                repair_host(run, i);
        } else if (is_fault_missed(record, cluster->now_seconds)) {
            run->counts.faulty_count++;
            host->is_drained = true;
            record->repair_seconds = cluster->now_seconds + REPAIR_SECONDS;
            log_host_event(
                &run->model, i,
                xformat("faulty, but not drained by %d jobs", record->exercising_job_count));
        }
    }
}

/* The scenario chooses among the hosts that are in service and not quarantined. */
static void apply_scenario(struct busy_run *run)
{
    struct model *model = &run->model;
    model->job_size = 0;
    for (int host = 0; host < model->cluster.host_count; host++)
        if (is_host_in_service(&model->cluster.hosts[host]) &&
            !model->cluster.hosts[host].is_quarantined && !model_find_fault(model, host))
            model->job_hosts[model->job_size++] = host;
    if (model->job_size > 0)
        run->scenario->apply(model);
    run->has_host_faults |= model->faults.host_fault_count > 0;
}

static void inject_faults(struct busy_run *run)
{
    struct model *model = &run->model;
    int period = 1 + (int)(model->cluster.now_seconds / PERIOD_SECONDS);

    if (run->has_host_faults && period != run->period) {
        model->faults.slow_leaf = UNKNOWN_SWITCH;
    } else if (period != run->period) {
        model_clear_faults(model);
        apply_scenario(run);
    }
    run->period = period;
    if (run->has_host_faults && model->faults.host_fault_count < run->fault_count)
        apply_scenario(run);
}

static int count_idle_hosts(const struct scheduler *scheduler)
{
    int count = 0;
    for (int host = 0; host < scheduler->cluster->host_count; host++)
        count += scheduler->hosts[host].used_gpu_mask == 0 &&
                 is_host_in_service(&scheduler->cluster->hosts[host]);
    return count;
}

static bool has_fault_in_service(const struct model *model)
{
    for (int i = 0; i < model->faults.host_fault_count; i++)
        if (!model->cluster.hosts[model->faults.host_faults[i].host].is_drained)
            return true;
    return false;
}

/* The faults that remain after `node_check_count` checks are likely the hardest to find, so the run
 * continues, without new ones, until each is drained or missed. */
static void run_jobs(struct busy_run *run, struct workload *workload, int node_check_count)
{
    const struct cluster *cluster = &run->model.cluster;
    while (run->counts.node_check_count < node_check_count || has_fault_in_service(&run->model)) {
        maintain_hosts(run);
        if (run->counts.node_check_count < node_check_count)
            inject_faults(run);
        schedule_workload(workload, &run->site.scheduler);
        double start_seconds = cluster->now_seconds;
        int idle_count = count_idle_hosts(&run->site.scheduler);
        if (!site_handle_next_event(&run->site))
            run->model.cluster.now_seconds += REPAIR_SECONDS;
        run->counts.idle_host_seconds += idle_count * (cluster->now_seconds - start_seconds);
    }
    /* A quarantine that never ends must count too. */
    for (int host = 0; host < cluster->host_count; host++)
        scheduler_release_host(&run->site.scheduler, host);
}

static void init_busy_run(struct busy_run *run, const struct experiment *experiment,
                          const struct busy_parameters *parameters)
{
    struct cluster *cluster = &run->model.cluster;
    uint64_t seed = compute_scenario_seed(experiment->scenario, experiment->seed);
    model_init(&run->model, experiment->layout, parameters->host_count, experiment->job_size,
               experiment->gpus_per_node, seed + parameters->load);
    model_generate_cluster(&run->model);
    cluster->keeps_history = true;
    cluster->epoch_seconds = EPOCH_SECONDS;
    run->scenario = experiment->scenario;
    run->fault_count =
        parameters->fault_count > 0
            ? parameters->fault_count
            : MIN(howmany(parameters->host_count, HOSTS_PER_FAULT), MAX_CONCURRENT_FAULT_COUNT);
    run->site = (struct site){
        .scheduler = create_scheduler(cluster),
        .settings = {.action = ACTION_MODE_DRAIN, .max_drain.fraction = DEFAULT_MAX_DRAIN_FRACTION},
        .has_local_state = parameters->has_local_state,
        .context = run,
        .on_check = count_check,
        .on_action = count_action,
    };
    run->site.scheduler.context = run;
    run->site.scheduler.on_quarantine_end = count_quarantine;
    run->hosts = xcalloc((size_t)cluster->host_count, sizeof *run->hosts);
    run->traced_host = cluster_find_host(cluster, parameters->traced_node_name);
    run->counts = (struct busy_counts){create_experiment_header(run->scenario->name, experiment),
                                       parameters->load, parameters->has_local_state};
    run->counts.header.job_count = 0;
}

static void busy_run_free(struct busy_run *run)
{
    scheduler_free(&run->site.scheduler);
    model_free(&run->model);
    free(run->hosts);
}

bool run_busy_experiment(const struct experiment *experiment,
                         const struct busy_parameters *parameters, struct error *error)
{
    int min_host_count = MAX(MIN_HOST_COUNT, MIN_HOSTS_PER_JOB_HOST * experiment->job_size);
    if (experiment->job_size < 2)
        return error_set(error, "--busy needs a --size of at least 2");
    if (parameters->host_count < min_host_count)
        return error_set(error, "--size %d needs at least %d --hosts", experiment->job_size,
                         min_host_count);
    CLEANUP(busy_run_free) struct busy_run run = {};
    init_busy_run(&run, experiment, parameters);
    if (parameters->traced_node_name && run.traced_host == NO_INDEX)
        return error_set(error, "--trace %s: no such node", parameters->traced_node_name);
    struct workload workload = {parameters->load, experiment->job_size,
                                create_random_stream(run.model.seed, UINT64_MAX)};
    run_jobs(&run, &workload, parameters->node_check_count);
    struct busy_counts *counts = &run.counts;
    double seconds = run.model.cluster.now_seconds;
    counts->day_count = seconds / DAY_SECONDS;
    counts->idle_fraction = counts->idle_host_seconds / seconds / parameters->host_count;
    counts->mean_retest_wait_seconds =
        counts->retest_wait_seconds / MAX(counts->retest_job_count, 1);
    print_experiment_result(&busy_counts_schema, counts);
    return true;
}
