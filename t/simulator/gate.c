/* The simulator's executor of actions, and the life cycle of a job. */
#include "t/simulator/gate.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "policy/action/decide.h"
#include "policy/config/deadlines.h"
#include "policy/history/health_record.h"
#include "policy/report/report_builder.h"

/* How long a job keeps its hosts after it is stopped, and a retest job after its check. */
static constexpr double COMPLETION_SECONDS = 2;
/* As in the jobs that the gate submits: a check may take half of its job's time limit. */
static constexpr double TIME_LIMIT_TO_PROLOG_RATIO = 2;

/* The leader of one check. */
struct gate {
    struct site *site;
    struct simulated_job *job;
    struct cluster_snapshot snapshot;
};

static struct cluster *get_cluster(const struct gate *gate)
{
    return gate->site->scheduler.cluster;
}

static struct host *get_host(const struct gate *gate, const char *name)
{
    return &get_cluster(gate)->hosts[cluster_find_host(get_cluster(gate), name)];
}

static time_t convert_to_epoch(const struct gate *gate, double seconds)
{
    return (time_t)(get_cluster(gate)->epoch_seconds + seconds);
}

static struct strings list_node_names(const struct gate *gate, const struct simulated_job *job)
{
    struct strings names = {};
    for (int i = 0; i < job->host_count; i++)
        strings_add(&names, xstrdup(get_cluster(gate)->hosts[job->hosts[i]].name));
    return names;
}

static void load_nodes(struct gate *gate)
{
    const struct cluster *cluster = get_cluster(gate);
    struct cluster_snapshot *snapshot = &gate->snapshot;
    snapshot_clear_nodes(snapshot);
    snapshot->nodes = xcalloc((size_t)cluster->host_count, sizeof *snapshot->nodes);
    snapshot->node_count = cluster->host_count;
    for (int i = 0; i < cluster->host_count; i++) {
        const struct host *host = &cluster->hosts[i];
        const struct host_schedule *schedule = &gate->site->scheduler.hosts[i];
        bool has_published_switches = !gate->site->has_local_state && host->topology.rail_count > 0;
        snapshot->nodes[i] = (struct node_snapshot){
            .name = host->name,
            .reason = "",
            .features = "",
            .is_in_partition = true,
            .is_in_service = is_host_in_service(host),
            .is_drained_by_nccl_check = host->is_drained,
            .is_responsive = true,
            .has_all_gpus = true,
            .is_idle = !host->is_busy && schedule->used_gpu_mask == 0,
            .quarantine_end_time =
                host->is_quarantined ? convert_to_epoch(gate, schedule->quarantine_end_seconds) : 0,
            .topology = create_node_topology(host->topology.node_switch_id),
            .discovered_topology =
                has_published_switches ? host->topology : create_node_topology(UNKNOWN_SWITCH),
        };
    }
}

static void load_other_jobs(struct gate *gate)
{
    const struct scheduler *scheduler = &gate->site->scheduler;
    snapshot_clear_other_jobs(&gate->snapshot);
    for (int i = 0; i < scheduler->job_count; i++) {
        const struct simulated_job *job = scheduler->jobs[i];
        if (job == gate->job || job->state == SIMULATED_JOB_PENDING || isinf(job->start_seconds))
            continue;
        bool has_ended = job->state == SIMULATED_JOB_ENDED;
        *PUSH(gate->snapshot.other_jobs, gate->snapshot.other_job_count) = (struct other_job){
            .state = has_ended ? OTHER_JOB_ENDED : OTHER_JOB_RUNNING,
            .end_time =
                convert_to_epoch(gate, has_ended ? job->event_seconds
                                                 : job->start_seconds + job->time_limit_seconds),
            .nodes = list_node_names(gate, job),
        };
    }
}

static void load_retest_jobs(struct gate *gate)
{
    const struct scheduler *scheduler = &gate->site->scheduler;
    strings_free(&gate->snapshot.nodes_under_retest);
    for (int i = 0; i < scheduler->job_count; i++) {
        const struct simulated_job *job = scheduler->jobs[i];
        if (job->retest.suspect && job->state != SIMULATED_JOB_ENDED)
            strings_add(&gate->snapshot.nodes_under_retest, xstrdup(job->retest.suspect));
    }
}

static void load_drain_records(struct gate *gate, const struct strings *names)
{
    struct cluster_snapshot *snapshot = &gate->snapshot;
    snapshot_clear_drain_records(snapshot);
    for (int i = 0; i < names->count; i++)
        *PUSH(snapshot->drain_records, snapshot->drain_record_count) =
            drain_record_copy(&get_host(gate, names->items[i])->drain_record);
}

/* A node-local StateDir has only the history of the leader, which is the job's first host. */
static void load_best_value(struct gate *gate, const struct action *action)
{
    const struct host *leader = &get_cluster(gate)->hosts[gate->job->hosts[0]];
    gate->snapshot.best_value = 0;
    for (int i = 0; i < action->nodes.count; i++) {
        const struct host *host = get_host(gate, action->nodes.items[i]);
        if (gate->site->has_local_state && host != leader)
            continue;
        CLEANUP(prior_results_free)
        struct prior_results prior = extract_prior_results(&host->baseline_history.health);
        gate->snapshot.best_value = fmax(gate->snapshot.best_value,
                                         get_prior_best_value(&prior, action->threshold_miss.test,
                                                              action->threshold_miss.bytes));
    }
}

static void save_drain_record(const struct gate *gate, const struct action *action)
{
    struct drain_record *record = &get_host(gate, action->node_name)->drain_record;
    drain_record_free(record);
    *record = drain_record_copy(&action->drain_record);
}

static void submit_retest_job(const struct gate *gate, const struct action *action)
{
    const struct cluster *cluster = get_cluster(gate);
    AUTO_FREE int *hosts = xcalloc((size_t)action->nodes.count, sizeof *hosts);
    for (int i = 0; i < action->nodes.count; i++)
        hosts[i] = cluster_find_host(cluster, action->nodes.items[i]);
    struct simulated_job *job =
        scheduler_submit_job(&gate->site->scheduler, hosts, action->nodes.count,
                             gate->snapshot.request.retest_time_limit_seconds);
    job->retest = retest_state_copy(&action->retest_state);
    for (int i = 0; i < action->alternative_peers.count; i++)
        *PUSH(job->alternative_hosts, job->alternative_host_count) =
            cluster_find_host(cluster, action->alternative_peers.items[i]);
    job->is_background = action->is_background;
    job->run_seconds = COMPLETION_SECONDS;
    job->begin_seconds = action->begin_time - cluster->epoch_seconds;
    job->deadline_seconds = (double)action->end_time - cluster->epoch_seconds;
}

static struct simulated_job *find_pending_retest_job(const struct gate *gate, const char *suspect)
{
    const struct scheduler *scheduler = &gate->site->scheduler;
    for (int i = 0; i < scheduler->job_count; i++) {
        struct simulated_job *job = scheduler->jobs[i];
        if (job->state == SIMULATED_JOB_PENDING &&
            strcmp(or_empty(job->retest.suspect), suspect) == 0)
            return job;
    }
    return nullptr;
}

static bool verify_retest_job(const struct gate *gate, const char *suspect, struct error *error)
{
    const struct simulated_job *job = find_pending_retest_job(gate, suspect);
    for (int i = 0; job && i < job->host_count; i++) {
        const struct host *host = &get_cluster(gate)->hosts[job->hosts[i]];
        bool is_required = job->alternative_host_count == 0 || strcmp(host->name, suspect) == 0;
        if (is_required && !is_host_in_service(host))
            return error_set(error, "it requires %s, which is out of service", host->name);
    }
    return true;
}

static void cancel_retest_jobs(const struct gate *gate, const char *suspect)
{
    for (struct simulated_job *job; (job = find_pending_retest_job(gate, suspect)) != nullptr;)
        scheduler_end_job(&gate->site->scheduler, job);
}

static void write_job_comment(struct simulated_job *job, const struct job_comment *comment)
{
    if (!comment)
        return;
    if (job->comment)
        job_comment_free(job->comment);
    else
        job->comment = xcalloc(1, sizeof *job->comment);
    schema_copy(&job_comment_schema, comment, job->comment);
}

/* Does nothing if `action` is of another kind. */
static void execute_job_action(struct gate *gate, const struct action *action)
{
    struct simulated_job *job = gate->job;
    switch (action->type) {
    case ACTION_PUBLISH_RESPONSE:
        write_job_comment(job, action->job_comment);
        break;
    case ACTION_REQUEUE_JOB:
    case ACTION_CANCEL_JOB:
        job->is_requeued = action->type == ACTION_REQUEUE_JOB;
        job->event_seconds = get_cluster(gate)->now_seconds + COMPLETION_SECONDS;
        gate->snapshot.job.attempt_state = job->is_requeued ? ATTEMPT_REQUEUED : ATTEMPT_ENDED;
        break;
    case ACTION_PREPARE_NEXT_ATTEMPT:
        if (action->nodes.count > 0) {
            strings_free(&job->excluded_nodes);
            job->excluded_nodes = strings_copy(&action->nodes);
        }
        break;
    default:
        break;
    }
}

static bool execute_action(void *context, const struct action *action, struct error *error)
{
    struct gate *gate = context;
    struct site *site = gate->site;
    struct cluster *cluster = get_cluster(gate);
    int host = cluster_find_host(cluster, action->node_name);
    if (site->on_action)
        site->on_action(site->context, gate->job, action);
    apply_report_action(&gate->job->report, action);
    switch (action->type) {
    case ACTION_LOAD_NODES:
        load_nodes(gate);
        break;
    case ACTION_LOAD_OTHER_JOBS:
        load_other_jobs(gate);
        break;
    case ACTION_LOAD_RETEST_JOBS:
        load_retest_jobs(gate);
        break;
    case ACTION_LOAD_DRAIN_RECORDS:
        load_drain_records(gate, &action->nodes);
        break;
    case ACTION_LOAD_BEST_VALUE:
        load_best_value(gate, action);
        break;
    case ACTION_SAVE_DRAIN_RECORD:
        save_drain_record(gate, action);
        break;
    case ACTION_DRAIN_NODE:
    case ACTION_UNDRAIN_NODE:
        cluster->hosts[host].is_drained = action->type == ACTION_DRAIN_NODE;
        break;
    case ACTION_QUARANTINE_NODE:

        scheduler_quarantine_host(&site->scheduler, host,
                                  (double)action->end_time - cluster->epoch_seconds);
        break;
    case ACTION_RELEASE_NODE:
        scheduler_release_host(&site->scheduler, host);
        break;
    case ACTION_SUBMIT_RETEST_JOB:
        submit_retest_job(gate, action);
        break;
    case ACTION_VERIFY_RETEST_JOB:
        return verify_retest_job(gate, action->node_name, error);
    case ACTION_CANCEL_RETEST_JOBS:
        cancel_retest_jobs(gate, action->node_name);
        break;
    default:
        execute_job_action(gate, action);
    }
    return true;
}

static struct job_snapshot create_job_snapshot(const struct gate *gate)
{
    const struct simulated_job *job = gate->job;
    struct job_snapshot snapshot = {
        .attempt_state = ATTEMPT_RUNNING,
        .is_batch = true,
        .may_requeue = !job->retest.suspect,
        .start_time = convert_to_epoch(gate, job->start_seconds),
        .end_time = convert_to_epoch(gate, job->start_seconds + job->time_limit_seconds),
        .time_limit_minutes = (int)ceil(job->time_limit_seconds / SECONDS_PER_MINUTE),
        .excluded_nodes = strings_copy(&job->excluded_nodes),
        .has_comment = job->comment != nullptr,
    };
    if (job->comment)
        schema_copy(&job_comment_schema, job->comment, &snapshot.comment);
    return snapshot;
}

/* The thresholds are the only directives that change in a simulation. */
static char *format_directives_digest(const struct cluster *cluster)
{
    double sum = 0;
    for (int i = 0; i < cluster->thresholds.count; i++)
        sum += cluster->thresholds.items[i].min_value;
    return xformat("%.0f", sum * 1e6);
}

static int compute_retest_time_limit_seconds(void)
{
    double seconds = TIME_LIMIT_TO_PROLOG_RATIO * compute_max_prolog_seconds(TIMEOUT_SECONDS);
    return SECONDS_PER_MINUTE * (int)ceil(seconds / SECONDS_PER_MINUTE);
}

void site_act_on_report(struct site *site, struct simulated_job *job)
{
    const struct cluster *cluster = site->scheduler.cluster;
    struct gate gate = {site, job};
    CLEANUP(strings_free) struct strings nodes = {};
    for (int i = 0; i < job->report.node_count; i++)
        strings_add(&nodes, xstrdup(job->report.nodes[i].name));
    AUTO_FREE char *directives_digest = format_directives_digest(cluster);
    gate.snapshot = (struct cluster_snapshot){
        .request = {.id = job->id,
                    .restart_count = job->restart_count,
                    .nodes = &nodes,
                    .settings = &site->settings,
                    .directives_digest = directives_digest,
                    .retest = job->retest.suspect ? &job->retest : nullptr,
                    .timeout_seconds = TIMEOUT_SECONDS,
                    .retest_time_limit_seconds = compute_retest_time_limit_seconds()},
        .now = cluster->epoch_seconds + cluster->now_seconds,
        .elapsed_seconds = cluster->now_seconds - job->start_seconds,
        .job = create_job_snapshot(&gate),
    };
    job->state = SIMULATED_JOB_RUNNING;
    job->event_seconds = cluster->now_seconds + job->run_seconds;
    run_actions(&job->report, &gate.snapshot, execute_action, &gate);
    cluster_snapshot_free(&gate.snapshot);
}

/* The whole check is computed at its start, and then the clock is set back, as other jobs' events
 * may come before its end. */
static void run_check(struct site *site, struct simulated_job *job)
{
    struct cluster *cluster = site->scheduler.cluster;
    double start_seconds = cluster->now_seconds;
    for (int i = 0; i < job->host_count; i++)
        cluster->hosts[job->hosts[i]].is_contended =
            (site->scheduler.hosts[job->hosts[i]].used_gpu_mask & ~get_job_gpu_mask(job)) != 0;
    struct allocation allocation = {job->hosts, job->host_count, job->first_gpu_index,
                                    job->gpu_count};
    CLEANUP(check_free)
    struct check check =
        cluster_run_allocation_check(cluster, &allocation, job->retest.suspect != nullptr);
    job->report = create_check_report(&check);
    job->report.header.job_id = job->id;
    job->report.header.is_retest_job = check.is_retest_job;
    job->state = SIMULATED_JOB_CHECKING;
    job->event_seconds = cluster->now_seconds;
    cluster->now_seconds = start_seconds;
    if (site->on_check)
        site->on_check(site->context, job);
}

bool site_handle_next_event(struct site *site)
{
    struct simulated_job *job;
    if (!scheduler_wait_for_event(&site->scheduler, &job))
        return false;
    if (!job)
        return true;
    if (job->state == SIMULATED_JOB_LAUNCHING) {
        run_check(site, job);
    } else if (job->state == SIMULATED_JOB_CHECKING) {
        site_act_on_report(site, job);
        cluster_record_report(site->scheduler.cluster, &job->report);
        report_free(&job->report);
    } else {
        scheduler_end_job(&site->scheduler, job);
    }
    return true;
}
