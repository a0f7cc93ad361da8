/* Converts libslurm's structs to those of policy/action/snapshot.h. */
#include "spank/gate/snapshot_loader.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/run_as_user.h"
#include "policy/action/slurm_comment.h"
#include "policy/history/store.h"
#include "spank/client/drain.h"
#include "spank/client/hostlist.h"
#include "spank/client/node_record.h"
#include "spank/client/own_job.h"
#include "spank/gate/switch_store.h"

/* Node actions stop this many cleanup steps before the deadline for actions, which leaves time to
 * publish the report and respond to the job. */
enum { RESERVED_CLEANUP_STEP_COUNT = 2 };

/* For reads that only improve a decision, and so must leave time for the actions. */
static constexpr double STATE_DIR_TIMEOUT_SECONDS = 1;

static enum attempt_state get_attempt_state(const struct controller_state *controller)
{
    if (is_attempt_running(controller))
        return ATTEMPT_RUNNING;
    return controller->job_record.info->restart_cnt != controller->job->restart_count
               ? ATTEMPT_REQUEUED
               : ATTEMPT_ENDED;
}

static void convert_job_record(struct executor *executor)
{
    const job_info_t *info = executor->controller->job_record.info;
    snapshot_clear_job(&executor->snapshot);
    if (!info)
        return;
    struct job_snapshot *job = &executor->snapshot.job;
    *job = (struct job_snapshot){
        .attempt_state = get_attempt_state(executor->controller),
        .is_batch = info->batch_flag,
        .may_requeue = info->requeue,
        .is_heterogeneous = info->het_job_id != 0,
        .has_step_manager = (info->bitflags & STEPMGR_ENABLED) != 0,
        .is_contiguous = info->contiguous,
        .has_feature_constraint = info->features != nullptr,
        .has_preemption_guard = get_reservation_kind(info->resv_name) == RESERVATION_JOB,
        .start_time = info->start_time,
        .end_time = info->end_time,
        .time_limit_minutes = info->time_limit >= NO_VAL ? NO_TIME_LIMIT : (int)info->time_limit,
        .batch_host = copy_nullable_text(info->batch_host),
        .reservation_name = copy_nullable_text(info->resv_name),
        .required_nodes = hostlist_expand(info->req_nodes),
        .excluded_nodes = hostlist_expand(info->exc_nodes),
    };
    /* Other tools may overwrite the comment, so one that is missing or invalid is no error. */
    struct error error;
    job->has_comment =
        parse_slurm_comment(info->admin_comment, &job_comment_schema, &job->comment, &error);
}

void update_snapshot_times(struct executor *executor)
{
    const struct job_context *job = executor->controller->job;
    struct cluster_snapshot *snapshot = &executor->snapshot;
    snapshot->now = (double)time(nullptr);
    snapshot->elapsed_seconds = clock_now() - job->start_time;
    snapshot->is_action_deadline_reached =
        snapshot->elapsed_seconds >
        job->deadlines.action_seconds -
            RESERVED_CLEANUP_STEP_COUNT * job->deadlines.cleanup_step_seconds;
}

void init_snapshot(struct executor *executor)
{
    const struct job_context *job = executor->controller->job;
    executor->snapshot.request = (struct job_request){
        .id = job->id,
        .restart_count = job->restart_count,
        .nodes = &job->nodes,
        .settings = &job->settings,
        .directives_digest = job->directives_digest.text,
        .retest = job->retest,
        .is_probe = job->probe != nullptr,
        .is_measure_only = job->is_measure_only,
        .is_epilog = job->is_epilog,
        .is_check_requested = job->is_check_requested,
        .on_fail = job->options.on_fail,
        .spare_count = job->options.spare_count,
        .has_block_topology = job->has_block_topology,
        .timeout_seconds = job->deadlines.rounds_seconds,
        .retest_time_limit_seconds =
            SECONDS_PER_MINUTE * compute_time_limit_minutes(&job->settings),
    };
    convert_job_record(executor);
    update_snapshot_times(executor);
}

bool execute_load_job(struct executor *executor, const struct action *, struct error *error)
{
    if (!reload_job_record(executor->controller, error))
        return false;
    convert_job_record(executor);
    return true;
}

static void convert_topology(struct executor *executor)
{
    for (int i = 0; i < executor->snapshot.node_count; i++) {
        struct node_snapshot *node = &executor->snapshot.nodes[i];
        node->topology =
            create_node_topology(get_leaf_switch(&executor->controller->topology, node->name));
        int index = name_index_find(&executor->published_nodes, node->name);
        node->discovered_topology = index < 0 ? create_node_topology(UNKNOWN_SWITCH)
                                              : executor->published_topologies[index];
    }
}

/* Returns the number that `types` has for the GPUs of `node`, after adding one if they are new. */
static int find_or_add_gres_type(struct name_index *types, const node_info_t *node)
{
    AUTO_FREE char *gres = format_node_gpu_gres(node);
    CLEANUP(strings_free) struct strings entries = strings_split(gres, ",");
    sort_host_names(&entries);
    AUTO_FREE char *key = strings_join(&entries, ",");
    if (name_index_find(types, key) < 0)
        name_index_set(types, key, name_index_count(types));
    return name_index_find(types, key);
}

static struct node_snapshot convert_node(const node_info_t *node, const char *partition,
                                         int gres_type)
{
    return (struct node_snapshot){
        .name = node->name,
        .reason = or_empty(node->reason),
        .features = or_empty(node->features),
        .gres_type = gres_type,
        .is_in_partition = node_is_in_partition(node, partition),
        .is_in_service = node_is_in_service(node),
        .is_drained_by_nccl_check = node_is_drained_by_nccl_check(node),
        .is_responsive = node_is_responsive(node),
        .has_all_gpus = node_has_all_gpus(node),
        .is_idle = node_is_idle(node),
        .cpu_count = node->cpus_efctv,
        .memory_megabytes = node->real_memory,
        .tmp_disk_megabytes = node->tmp_disk,
    };
}

/* `node_indexes` maps a name to the node's index in `snapshot`. */
static void add_reservation(struct cluster_snapshot *snapshot,
                            const struct name_index *node_indexes,
                            const struct reservation *reservation)
{
    struct strings nodes = hostlist_expand(reservation->nodes);
    *PUSH(snapshot->reservations, snapshot->reservation_count) = (struct reservation_snapshot){
        xstrdup(reservation->name), reservation->kind == RESERVATION_SITE, nodes};
    for (int i = 0; i < nodes.count; i++) {
        int index = name_index_find(node_indexes, nodes.items[i]);
        if (index < 0)
            continue;
        struct node_snapshot *node = &snapshot->nodes[index];
        node->is_reserved_by_site |= reservation->kind == RESERVATION_SITE;
        if (reservation->kind == RESERVATION_QUARANTINE && node->quarantine_end_time == 0)
            node->quarantine_end_time = reservation->end_time;
    }
}

bool execute_load_nodes(struct executor *executor, const struct action *, struct error *error)
{
    if (!load_node_table(&executor->node_table, error))
        return false;
    const struct node_table *table = &executor->node_table;
    const char *partition = executor->controller->job->partition;
    struct cluster_snapshot *snapshot = &executor->snapshot;
    snapshot_clear_nodes(snapshot);
    CLEANUP(name_index_free) struct name_index gres_types = {};
    CLEANUP(name_index_free) struct name_index node_indexes = {};
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (!node->name)
            continue;
        name_index_set(&node_indexes, node->name, snapshot->node_count);
        *PUSH(snapshot->nodes, snapshot->node_count) =
            convert_node(node, partition, find_or_add_gres_type(&gres_types, node));
    }
    for (int i = 0; i < table->reservations.count; i++)
        add_reservation(snapshot, &node_indexes, &table->reservations.items[i]);
    snapshot->can_partition_preempt = can_partition_preempt(table, partition);
    convert_topology(executor);
    return true;
}

static void load_published_topologies_once(struct executor *executor)
{
    const struct cluster_snapshot *snapshot = &executor->snapshot;
    if (executor->published_topologies)
        return;
    CLEANUP(strings_free) struct strings names = {};
    for (int i = 0; i < snapshot->node_count; i++) {
        const struct node_snapshot *node = &snapshot->nodes[i];
        if (!node->is_in_partition ||
            get_leaf_switch(&executor->controller->topology, node->name) != UNKNOWN_SWITCH)
            continue;
        name_index_set(&executor->published_nodes, node->name, names.count);
        strings_add(&names, xstrdup(node->name));
    }
    if (names.count > 0)
        executor->published_topologies = load_published_topologies(
            snapshot->request.settings->state_dir, &names, clock_now() + STATE_DIR_TIMEOUT_SECONDS);
}

bool execute_load_topology(struct executor *executor, const struct action *, struct error *error)
{
    if (!load_topology_once(executor->controller, error))
        return false;
    load_published_topologies_once(executor);
    convert_topology(executor);
    return true;
}

static enum other_job_state get_other_job_state(const job_info_t *info)
{
    if (!job_has_allocation(info))
        return OTHER_JOB_ENDED;
    return get_job_base_state(info) == JOB_RUNNING ? OTHER_JOB_RUNNING : OTHER_JOB_SUSPENDED;
}

bool execute_load_other_jobs(struct executor *executor, const struct action *, struct error *error)
{
    if (executor->has_other_jobs)
        return true;
    CLEANUP(job_reply_free) job_info_msg_t *jobs = nullptr;
    if (!load_all_jobs(&jobs, error))
        return false;
    struct cluster_snapshot *snapshot = &executor->snapshot;
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        const job_info_t *info = &jobs->job_array[i];
        if (info->job_id != snapshot->request.id && get_job_base_state(info) != JOB_PENDING)
            *PUSH(snapshot->other_jobs, snapshot->other_job_count) = (struct other_job){
                get_other_job_state(info), info->end_time, hostlist_expand(info->nodes)};
    }
    executor->has_other_jobs = true;
    return true;
}

bool execute_load_retest_jobs(struct executor *executor, const struct action *, struct error *error)
{
    struct retest_list *jobs = &executor->retest_jobs;
    struct strings *suspects = &executor->snapshot.nodes_under_retest;
    retest_list_free(jobs);
    strings_free(suspects);
    if (!load_retests(executor->snapshot.request.settings, jobs, error))
        return false;
    for (int i = 0; i < jobs->count; i++)
        strings_add(suspects, xstrdup(jobs->items[i]->name + strlen(SUSPECT_PREFIX)));
    return true;
}

bool execute_load_drain_records(struct executor *executor, const struct action *action,
                                struct error *)
{
    struct cluster_snapshot *snapshot = &executor->snapshot;
    snapshot_clear_drain_records(snapshot);
    struct drain_record_list records =
        load_drain_records(snapshot->request.settings, &executor->node_table, &action->nodes);
    snapshot->drain_records = records.items;
    snapshot->drain_record_count = records.count;
    return true;
}

struct best_value_request {
    const char *state_dir;
    const struct action *action;
    double *best_value; /* shared with the parent process */
};

/* A user task. */
static bool read_best_value(const void *context, struct error *)
{
    const struct best_value_request *request = context;
    const struct missed_threshold *miss = &request->action->threshold_miss;
    for (int i = 0; i < request->action->nodes.count; i++) {
        CLEANUP(baseline_summary_free)
        struct baseline_summary summary =
            read_baseline_summary(request->state_dir, request->action->nodes.items[i]);
        *request->best_value = fmax(*request->best_value,
                                    get_prior_best_value(&summary.prior, miss->test, miss->bytes));
    }
    return true;
}

bool execute_load_best_value(struct executor *executor, const struct action *action, struct error *)
{
    const char *state_dir = executor->snapshot.request.settings->state_dir;
    executor->snapshot.best_value = 0;
    double *shared =
        mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return true;
    struct user_task task = {read_best_value,
                             &(struct best_value_request){state_dir, action, shared}};
    struct error error;
    if (!run_as_service_user(&task, clock_now() + STATE_DIR_TIMEOUT_SECONDS, &error))
        log_warning("cannot read the histories under %s: %s", state_dir, error.message);
    executor->snapshot.best_value = fmax(*shared, 0);
    munmap(shared, sizeof *shared);
    return true;
}
