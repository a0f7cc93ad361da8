/* The table of multi-job scenarios, and the experiment that runs them. */
#include "t/simulator/history_scenarios.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "policy/report/report_builder.h"
#include "t/simulator/executor.h"

enum {
    MIN_HOST_COUNT = 24,
    WARMUP_CHECKS_PER_NODE = 10,
    JOB_INTERVAL_SECONDS = 600,
    /* In a heterogeneous cluster, one host in this many is slower. */
    SLOW_HOST_INTERVAL = 4,
};

/* A ratio multiplies a healthy host's busbw, and a loss is subtracted from such a ratio. */
static constexpr double LOW_THRESHOLD_RATIO = 0.3;
static constexpr double SLOW_HOST_RATIO = 0.75;
static constexpr double MIN_SHARED_RATIO = 0.6;
static constexpr double MAX_SHARED_RATIO = 0.9;
static constexpr double SUDDEN_LOSS = 0.3;
static constexpr double LOSS_PER_CHECK = 0.005;

/* What a fault slows down. A host with one GPU has no intra-node test. */
enum fault_location { LOCATION_ONE_RAIL, LOCATION_ALL_RAILS, LOCATION_INTRA_NODE, LOCATION_COUNT };

/* Totals over all runs. "Faulty" and "healthy" refer to the injected faults, not to verdicts. */
struct history_counts {
    struct experiment_header header; /* its job count is that of all runs together */
    int run_count, node_check_count;
    int stopped_job_count; /* with a flagged node */
    int shared_regression_finding_count;
    int healthy_drained_count;
    int faulty_count, faulty_drained_count, faulty_drained_in_first_check_count;
    int baseline_count;
    int unattainable_baseline_count;        /* that a host would miss even without noise */
    double total_loss, mean_loss, max_loss; /* of a faulty host at the time of its drain */
    int total_round_count;
    double mean_round_count;
};

#define SCHEMA_STRUCT struct history_counts
static const struct schema history_counts_schema = SCHEMA(
    OBJECT_FIELD(nullptr, header, &experiment_header_schema), FIELD("lives", run_count),
    FIELD("node_checks", node_check_count), FIELD("stopped", stopped_job_count),
    FIELD("notices", shared_regression_finding_count),
    FIELD("healthy_drained", healthy_drained_count), FIELD("bad", faulty_count),
    FIELD("bad_drained", faulty_drained_count),
    FIELD("bad_drained_at_once", faulty_drained_in_first_check_count),
    FIELD("baselines", baseline_count), FIELD("baselines_too_high", unattainable_baseline_count),
    FIELD("mean_loss", mean_loss), FIELD("greatest_loss", max_loss),
    FIELD("mean_rounds", mean_round_count));
#undef SCHEMA_STRUCT

struct history_run {
    const struct history_scenario *scenario;
    struct model model;
    int host_count;  /* the model's other hosts are down */
    int faulty_host; /* or NO_INDEX */
    int faulty_host_check_count;
    double *faulty_speed_ratio; /* the member of the model's `speeds` that the fault changes */
    struct history_counts *counts;
};

static void choose_faulty_host(struct history_run *run)
{
    struct random *random = &run->model.random;
    run->faulty_host = draw_index(random, run->host_count);
    struct speed_ratios *speed = &run->model.speeds[run->faulty_host];
    int gpu_count = run->model.cluster.gpus_per_node;
    int location = draw_index(random, gpu_count > 1 ? LOCATION_COUNT : LOCATION_INTRA_NODE);
    speed->rail_index = location == LOCATION_ONE_RAIL ? draw_index(random, gpu_count) : ALL_RAILS;
    run->faulty_speed_ratio = location == LOCATION_INTRA_NODE ? &speed->node : &speed->rail;
    run->counts->faulty_count++;
}

static void inject_sudden_loss(struct history_run *run)
{
    choose_faulty_host(run);
    *run->faulty_speed_ratio = 1 - SUDDEN_LOSS;
}

static void degrade_faulty_host(struct history_run *run)
{
    *run->faulty_speed_ratio -= LOSS_PER_CHECK;
}

static void inject_shared_regression(struct history_run *run)
{
    double ratio = draw_uniform(&run->model.random, MIN_SHARED_RATIO, MAX_SHARED_RATIO);
    for (int host = 0; host < run->host_count; host++) {
        run->model.speeds[host].node *= ratio;
        run->model.speeds[host].rail *= ratio;
    }
}

static void inject_driver_regression(struct history_run *run)
{
    inject_shared_regression(run);
    run->model.cluster.driver_version = "new";
}

const struct history_scenario history_scenarios[] = {
    {"steady", "no change, for 300 checks of each node", .checks_per_node = 300},
    {"loss", "one node loses 30% in the intra-node test, on one rail or on all",
     .checks_per_node = 20, .apply = inject_sudden_loss},
    {"decay", "the same, by 0.5% in each check", .checks_per_node = 100,
     .apply = choose_faulty_host, .advance = degrade_faulty_host},
    {"shared", "all nodes lose 10 to 40%", .checks_per_node = 30,
     .apply = inject_shared_regression},
    {"upgrade", "the same, with a new driver version", .checks_per_node = 30,
     .apply = inject_driver_regression},
    {"uneven", "`shared`, in jobs of any size, with a quarter of the nodes always 25% slower",
     .checks_per_node = 30, .is_heterogeneous = true, .apply = inject_shared_regression},
};

const size_t history_scenario_count = COUNT_OF(history_scenarios);

const struct history_scenario *find_history_scenario(const char *name)
{
    for (size_t i = 0; i < history_scenario_count; i++)
        if (strcmp(history_scenarios[i].name, name) == 0)
            return &history_scenarios[i];
    return nullptr;
}

/* Fills the model's `job_hosts` with random hosts that are not drained. Returns their number. */
static int allocate_job(struct history_run *run)
{
    struct model *model = &run->model;
    int remaining_count = 0, allocated_count = 0, job_size = model->job_size;
    if (run->scenario->is_heterogeneous)
        job_size = 1 + draw_index(&model->random, job_size);
    for (int host = 0; host < run->host_count; host++)
        remaining_count += !model->cluster.hosts[host].is_drained;
    for (int host = 0; host < run->host_count; host++)
        if (!model->cluster.hosts[host].is_drained &&
            draw_index(&model->random, remaining_count--) < job_size - allocated_count)
            model->job_hosts[allocated_count++] = host;
    return allocated_count;
}

static bool has_shared_regression_finding(const struct report *report)
{
    for (int i = 0; i < report->finding_count; i++)
        if (strcmp(report->findings[i].cause.id, "shared-change") == 0)
            return true;
    return false;
}

static void run_job(struct history_run *run)
{
    struct model *model = &run->model;
    struct cluster *cluster = &model->cluster;
    struct history_counts *counts = run->counts;
    cluster->epoch_seconds += cluster->now_seconds + JOB_INTERVAL_SECONDS;
    cluster->now_seconds = 0;
    model->burst_seed = model->random.state;
    int job_size = allocate_job(run);
    CLEANUP(check_free)
    struct check check = cluster_run_check(cluster, model->job_hosts, job_size, false);
    CLEANUP(report_free) struct report report = create_check_report(&check);
    cluster_record_report(cluster, &report);
    counts->header.job_count++;
    counts->node_check_count += job_size;
    counts->total_round_count += report.round_count;
    counts->stopped_job_count += report.fault_domain >= FAULT_DOMAIN_UNRESOLVED;
    counts->shared_regression_finding_count += has_shared_regression_finding(&report);
    struct retest_summary retests = simulate_gate_actions(cluster, &report);
    retest_summary_free(&retests);
    for (int i = 0; i < job_size; i++) {
        if (model->job_hosts[i] != run->faulty_host)
            continue;
        run->faulty_host_check_count++;
        if (run->scenario->advance)
            run->scenario->advance(run);
    }
}

static bool is_faulty_host_drained(const struct history_run *run)
{
    return run->faulty_host != NO_INDEX && run->model.cluster.hosts[run->faulty_host].is_drained;
}

/* Stops early once the faulty host is drained. */
static void run_jobs(struct history_run *run, int checks_per_node)
{
    int final_count = run->counts->node_check_count + checks_per_node * run->host_count;
    while (run->counts->node_check_count < final_count && !is_faulty_host_drained(run))
        run_job(run);
}

static void count_baselines(struct history_run *run, int host)
{
    const struct history *history = &run->model.cluster.hosts[host].baseline_history;
    for (int i = 0; i < history->series_count; i++) {
        const struct baseline_series *series = &history->series[i];
        if (!is_per_node_scope(get_test_scope(series->key.test)) || series->baseline <= 0)
            continue;
        double busbw = model_get_nominal_busbw(&run->model, host, series->key.test,
                                               MAX(series->key.slurm_gpu_index, 0));
        run->counts->baseline_count++;
        run->counts->unattainable_baseline_count += busbw < (1 - TOLERANCE) * series->baseline;
    }
}

static void count_final_state(struct history_run *run)
{
    struct history_counts *counts = run->counts;
    for (int host = 0; host < run->host_count; host++) {
        if (host == run->faulty_host)
            continue;
        counts->healthy_drained_count += run->model.cluster.hosts[host].is_drained;
        count_baselines(run, host);
    }
    if (is_faulty_host_drained(run)) {
        double loss = 1 - *run->faulty_speed_ratio;
        counts->faulty_drained_count++;
        counts->faulty_drained_in_first_check_count += run->faulty_host_check_count <= 1;
        counts->total_loss += loss;
        counts->max_loss = fmax(counts->max_loss, loss);
    }
}

static void configure_cluster(struct history_run *run)
{
    struct model *model = &run->model;
    model_generate_job(model);
    model->cluster.keeps_history = true;
    threshold_list_free(&model->cluster.thresholds);
    cluster_set_threshold(&model->cluster, TEST_NODE, LOW_THRESHOLD_RATIO * NODE_BUSBW);
    cluster_set_threshold(&model->cluster, TEST_RAIL, LOW_THRESHOLD_RATIO * RAIL_BUSBW);
    for (int host = 0; host < model->cluster.host_count; host++) {
        model->cluster.hosts[host].is_down = host >= run->host_count;
        if (run->scenario->is_heterogeneous && draw_index(&model->random, SLOW_HOST_INTERVAL) == 0)
            model->speeds[host].node = model->speeds[host].rail = SLOW_HOST_RATIO;
    }
}

static void run_scenario(const struct history_scenario *scenario,
                         const struct experiment *experiment, uint64_t seed,
                         struct history_counts *counts)
{
    struct history_counts warmup_counts = {};
    struct history_run run = {
        .scenario = scenario,
        .host_count = MAX(MIN_HOST_COUNT, 2 * experiment->job_size),
        .faulty_host = NO_INDEX,
        .counts = &warmup_counts,
    };
    model_init(&run.model, experiment->layout, compute_model_host_count(experiment->job_size),
               experiment->job_size, experiment->gpus_per_node, seed);
    configure_cluster(&run);
    run_jobs(&run, WARMUP_CHECKS_PER_NODE);
    run.counts = counts;
    if (scenario->apply)
        scenario->apply(&run);
    run_jobs(&run, scenario->checks_per_node);
    count_final_state(&run);
    model_free(&run.model);
}

void run_history_experiment(const struct history_scenario *scenario,
                            const struct experiment *experiment)
{
    struct history_counts counts = {create_experiment_header(scenario->name, experiment),
                                    .run_count = experiment->job_count};
    counts.header.job_count = 0;
    struct random seeds =
        create_random_stream((uint64_t)experiment->seed, (uint64_t)(scenario - history_scenarios));
    for (int i = 0; i < counts.run_count; i++)
        run_scenario(scenario, experiment, (uint64_t)draw_index(&seeds, INT32_MAX), &counts);
    counts.mean_loss = counts.total_loss / MAX(counts.faulty_drained_count, 1);
    counts.mean_round_count = (double)counts.total_round_count / counts.header.job_count;
    print_experiment_result(&history_counts_schema, &counts);
}
