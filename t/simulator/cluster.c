/* Executes the planner's rounds on a simulated cluster, and keeps the hosts' baselines. */
#include "t/simulator/cluster.h"

#include <stdio.h>
#include <sys/param.h>

#include "policy/history/baseline_summary.h"
#include "policy/history/baseline_update.h"
#include "policy/history/entries.h"
#include "policy/history/health_record.h"
#include "policy/plan/planner.h"
#include "policy/plan/timeouts.h"

/* The simulated durations of a start and of any other trial that does not hang. */
static constexpr double START_SECONDS = 2;
static constexpr double TRIAL_SECONDS = 0.5;
/* The part of TRIAL_SECONDS in which the communicator is created. */
static constexpr double SETUP_SECONDS = 0.4;

static constexpr double NIC_RATE_GBPS = 400;
static const char DEFAULT_DRIVER_VERSION[] = "580.95";

void cluster_add_host(struct cluster *cluster, char *name, int switch_id)
{
    name_index_set(&cluster->host_by_name, name, cluster->host_count);
    struct host *host = PUSH(cluster->hosts, cluster->host_count);
    host->name = name;
    host->topology = create_node_topology(switch_id);
}

int cluster_find_host(const struct cluster *cluster, const char *name)
{
    return name_index_find(&cluster->host_by_name, name);
}

void cluster_set_threshold(struct cluster *cluster, enum test test, double min_value)
{
    threshold_list_add(&cluster->thresholds,
                       &(struct threshold){.test = test, .min_value = min_value});
}

void cluster_reset_drains(struct cluster *cluster)
{
    for (int host = 0; host < cluster->host_count; host++) {
        cluster->hosts[host].is_drained = false;
        drain_record_free(&cluster->hosts[host].drain_record);
    }
}

void cluster_free(struct cluster *cluster)
{
    for (int host = 0; host < cluster->host_count; host++) {
        free(cluster->hosts[host].name);
        history_free(&cluster->hosts[host].baseline_history);
        drain_record_free(&cluster->hosts[host].drain_record);
    }
    free(cluster->hosts);
    name_index_free(&cluster->host_by_name);
    threshold_list_free(&cluster->thresholds);
}

/* Runs each step of the round that ends within `remaining_seconds`, for the hosts and the rail of
 * `step`. The steps take equal parts of the time after the set-up. */
static void run_steps(const struct cluster *cluster, struct check *check,
                      struct simulated_step step, double remaining_seconds, struct trial *trial)
{
    const struct round *round = step.round;
    double step_seconds = (TRIAL_SECONDS - SETUP_SECONDS) / round->step_count;
    for (int i = 0; i < round->step_count && trial->outcome == OUTCOME_OK; i++) {
        if (remaining_seconds < TRIAL_SECONDS &&
            SETUP_SECONDS + (i + 1) * step_seconds > remaining_seconds)
            return;
        double value = 0;
        step.step = &round->steps[i];
        trial->outcome = cluster->measure(cluster, &step, &value);
        if (trial->outcome != OUTCOME_OK)
            return;
        trial_add_step_result(check, trial, value);
        trial->setup_seconds = SETUP_SECONDS;
    }
}

/* The runner aborts a trial once `remaining_seconds` have passed. */
static void run_trial(const struct cluster *cluster, struct check *check,
                      struct simulated_step step, double remaining_seconds, struct trial *trial)
{
    const struct round *round = step.round;
    double unused_value;
    if (round->stage == STAGE_START)
        trial->outcome = cluster->measure(cluster, &step, &unused_value);
    else
        run_steps(cluster, check, step, remaining_seconds, trial);
    trial->duration_seconds = trial->outcome == OUTCOME_HANG ? round->progress_timeout
                              : round->stage == STAGE_START  ? START_SECONDS
                                                             : TRIAL_SECONDS;
    trial->is_timed_out = round->stage == STAGE_START && trial->outcome == OUTCOME_HANG;
    if (trial->duration_seconds > remaining_seconds) {
        if (trial->outcome == OUTCOME_OK || trial->outcome == OUTCOME_HANG)
            trial->outcome = OUTCOME_INCONCLUSIVE;
        trial->is_timed_out = true;
        trial->duration_seconds = remaining_seconds;
    }
    if (trial->outcome != OUTCOME_OK && step.host_count == 1)
        trial->reporter_node_index = get_trial_group(check, trial)->nodes[0];
    trial_keep_threshold_miss(trial);
}

static void advance_time(struct cluster *cluster, struct check *check, double seconds)
{
    cluster->now_seconds += seconds;
    check->elapsed_seconds += seconds;
}

static void run_round(struct cluster *cluster, struct check *check,
                      const struct allocation *allocation, struct round *round)
{
    AUTO_FREE int *group_hosts = xcalloc((size_t)check->node_count, sizeof *group_hosts);
    advance_time(cluster, check, round->delay_seconds);
    double remaining_seconds = MAX(0, get_effective_timeout(check) - check->elapsed_seconds);
    for (int group_index = 0; group_index < round->group_count; group_index++) {
        const struct group *group = &round->groups[group_index];
        for (int i = 0; i < group->node_count; i++)
            group_hosts[i] = allocation->hosts[group->nodes[i]];
        int trial_count = get_group_trial_count(check, round->stage, group);
        for (int rail_index = 0; rail_index < trial_count; rail_index++) {
            struct trial *trial = check_add_trial(check, group_index, rail_index);
            struct simulated_step step = {.round = round,
                                          .hosts = group_hosts,
                                          .host_count = group->node_count,
                                          .rail_index = rail_index,
                                          .gpu_index = allocation->first_gpu_index + rail_index,
                                          .gpu_count = allocation->gpu_count};
            run_trial(cluster, check, step, remaining_seconds, trial);
            round->duration_seconds = MAX(round->duration_seconds, trial->duration_seconds);
        }
    }
    advance_time(cluster, check, round->duration_seconds);
}

static void set_default_inventory(const struct cluster *cluster, struct node *node)
{
    replace_text(&node->gpu_model, "simulated GPU");
    replace_text(&node->network, "IB");
    replace_text(&node->driver_version,
                 cluster->driver_version ? cluster->driver_version : DEFAULT_DRIVER_VERSION);
    for (int i = 0; i < cluster->gpus_per_node; i++)
        *PUSH(node->nics, node->nic_count) = (struct nic){xformat("mlx5_%d", i), NIC_RATE_GBPS};
    for (int i = 0; i < node->gpu_count; i++)
        node->gpus[i].nic_name = xstrdup(node->nics[node->gpus[i].slurm_index].name);
}

/* Returns the id in `check` of the cluster's switch `switch_id`, which may be UNKNOWN_SWITCH. */
static int intern_switch(struct check *check, int switch_id)
{
    if (switch_id == UNKNOWN_SWITCH)
        return UNKNOWN_SWITCH;
    char name[sizeof "s2147483647"];
    snprintf(name, sizeof name, "s%u", (unsigned)switch_id + 1);
    return intern_switch_name(&check->switches, name);
}

static void set_discovered_switches(struct check *check, const struct host *host, struct node *node)
{
    for (int i = 0; i < node->gpu_count && i < host->topology.rail_count; i++) {
        int gpu_index = node->gpus[i].slurm_index;
        int switch_id = intern_switch(check, get_switch_id(&host->topology, gpu_index));
        set_rail_switch(&node->topology, i, switch_id);
        node->nics[gpu_index].switch_name =
            copy_nullable_text(get_switch_name(&check->switches, switch_id));
    }
}

static void load_history(const struct host *host, struct node *node)
{
    for (int i = 0; i < node->gpu_count; i++)
        if (!node->gpus[i].uuid)
            node->gpus[i].uuid = xformat("GPU-%s-%d", host->name, node->gpus[i].slurm_index);
    CLEANUP(baseline_summary_free)
    struct baseline_summary summary = summarize_baselines(&host->baseline_history);
    apply_baseline_summary(node, &summary, "");
}

static void add_check_node(const struct cluster *cluster, struct check *check,
                           const struct allocation *allocation, int host_index)
{
    const struct host *host = &cluster->hosts[host_index];
    struct node *node =
        check_add_node(check, host->name, intern_switch(check, host->topology.node_switch_id),
                       allocation->gpu_count);
    node->installed_gpu_count = cluster->gpus_per_node;
    node->has_all_gpus = allocation->gpu_count == cluster->gpus_per_node;
    node->is_contended = host->is_contended;
    for (int i = 0; i < node->gpu_count; i++)
        node->gpus[i].slurm_index = allocation->first_gpu_index + i;
    set_default_inventory(cluster, node);
    set_discovered_switches(check, host, node);
    if (cluster->customize_node)
        cluster->customize_node(cluster, host_index, node);
    if (cluster->keeps_history)
        load_history(host, node);
}

/* Calls plan_next_round(), and accounts for its CPU time. */
static bool run_planner(struct cluster *cluster, const struct check *check, struct round *round)
{
    clock_t start_time = cluster->planner_cpu_time ? clock() : 0;
    bool has_round = plan_next_round(check, round);
    if (cluster->planner_cpu_time)
        *cluster->planner_cpu_time += clock() - start_time;
    return has_round;
}

struct check cluster_run_allocation_check(struct cluster *cluster,
                                          const struct allocation *allocation, bool is_retest_job)
{
    struct check check = {
        .level = cluster->level,
        .tolerance = TOLERANCE,
        .user_threshold = is_retest_job ? 0 : cluster->user_threshold,
        .is_retest_job = is_retest_job,
        .thresholds = threshold_list_copy(&cluster->thresholds),
        .timeout_seconds = TIMEOUT_SECONDS,
    };
    for (int i = 0; i < allocation->host_count; i++)
        add_check_node(cluster, &check, allocation, allocation->hosts[i]);
    check_classify_nodes(&check);
    for (struct round round; run_planner(cluster, &check, &round);)
        run_round(cluster, &check, allocation, check_add_round(&check, &round));
    return check;
}

struct check cluster_run_check(struct cluster *cluster, const int *hosts, int host_count,
                               bool is_retest_job)
{
    struct allocation allocation = {hosts, host_count, .gpu_count = cluster->gpus_per_node};
    return cluster_run_allocation_check(cluster, &allocation, is_retest_job);
}

void cluster_record_report(struct cluster *cluster, struct report *report)
{
    if (!cluster->keeps_history)
        return;
    report->header.end_time = (int64_t)(cluster->epoch_seconds + cluster->now_seconds);
    CLEANUP(node_entry_list_free) struct node_entry_list entries = create_history_entries(report);
    for (int i = 0; i < entries.count; i++) {
        struct host *host = &cluster->hosts[cluster_find_host(cluster, report->nodes[i].name)];
        if (!entries.items[i].entry)
            continue;
        update_baselines(&host->baseline_history, entries.items[i].entry);
        update_health_record(&host->baseline_history.health, entries.items[i].entry);
    }
}
