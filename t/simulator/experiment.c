/* Runs the single-job scenarios, and counts correct and incorrect verdicts. */
#include "t/simulator/experiment.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#include "policy/action/job_response.h"
#include "policy/report/report_builder.h"
#include "policy/report/verdict_evaluation.h"
#include "t/simulator/executor.h"

enum {
    /* A faulty node is flagged in time if that takes at most this many rounds of its stage: the
     * first, and two more. */
    MAX_ISOLATION_ROUND_COUNT = 3,
    /* Among more than two nodes, a fault of a pair must be isolated with this many peers. */
    MIN_ISOLATION_PEER_COUNT = 2,
    RESULT_SIGNIFICANT_DIGITS = 4,
};

/* Totals over all jobs. "Faulty" and "healthy" refer to the injected faults, not to verdicts. */
struct verdict_counts {
    struct experiment_header header;
    int passed_job_count;
    int stopped_job_count; /* requeued or cancelled */
    int healthy_quarantined_count, healthy_drained_count;
    int faulty_count, faulty_flagged_in_time_count, faulty_drained_count;
    int retest_job_count;
    int total_round_count;
    double total_seconds;
    double mean_round_count, mean_seconds; /* of a job's check */
};

struct cost_result {
    struct experiment_header header;
    double mean_milliseconds, max_milliseconds, peak_megabytes;
};

#define SCHEMA_STRUCT struct experiment_header
const struct schema experiment_header_schema = SCHEMA(FIELD("scenario", scenario_name), ENUM_FIELD("layout", layout, layout_names),
           FIELD("size", job_size), FIELD("jobs", job_count));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct verdict_counts
static const struct schema verdict_counts_schema = SCHEMA(
    OBJECT_FIELD(nullptr, header, &experiment_header_schema),
    FIELD("passed", passed_job_count), FIELD("stopped", stopped_job_count),
    FIELD("healthy_set_aside", healthy_quarantined_count),
    FIELD("healthy_drained", healthy_drained_count), FIELD("bad", faulty_count),
    FIELD("bad_named", faulty_flagged_in_time_count), FIELD("bad_drained", faulty_drained_count),
    FIELD("follow_up_jobs", retest_job_count), FIELD("mean_rounds", mean_round_count),
    FIELD("mean_seconds", mean_seconds));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct cost_result
static const struct schema cost_result_schema =
    SCHEMA(OBJECT_FIELD(nullptr, header, &experiment_header_schema),
           FIELD("mean_ms", mean_milliseconds), FIELD("longest_ms", max_milliseconds),
           FIELD("peak_mb", peak_megabytes));
#undef SCHEMA_STRUCT

struct experiment_header create_experiment_header(const char *scenario_name,
                                                  const struct experiment *experiment)
{
    return (struct experiment_header){(char *)scenario_name, experiment->layout,
                                      experiment->job_size, experiment->job_count};
}

void print_experiment_result(const struct schema *schema, const void *result)
{
    AUTO_FREE char *text =
        schema_format(schema, result, (struct json_style){.precision = RESULT_SIGNIFICANT_DIGITS});
    puts(text);
}

/* Returns `check` as it was after MAX_ISOLATION_ROUND_COUNT rounds of `stage`. The result shares
 * its memory with `check`, and must not be freed. */
static struct check truncate_check(const struct check *check, enum stage stage)
{
    struct check truncated = *check;
    while (count_stage_rounds(&truncated, stage) > MAX_ISOLATION_ROUND_COUNT)
        truncated.round_count--;
    while (truncated.trials[truncated.trial_count - 1].round_index >= truncated.round_count)
        truncated.trial_count--;
    return truncated;
}

static bool is_flagged_in_time(const struct check *check, int node_index,
                               const struct host_fault *fault)
{
    struct check truncated = truncate_check(check, fault->stage);
    if (fault->nic_fault != NIC_FAULT_NONE) {
        CLEANUP(report_free) struct report report = create_check_report(&truncated);
        return report_find_flagged(&report, check->nodes[node_index].name) != nullptr;
    }
    CLEANUP(check_analysis_free) struct check_analysis analysis = {};
    analyze_check(&analysis, &truncated);
    const struct node_result *result =
        &get_stage_analysis(&analysis, fault->stage)->node_results[node_index];
    bool needs_peers = get_stage(fault->stage)->group_node_count > 1 && check->node_count != 2;
    return result->status >= NODE_STATUS_SUSPECT &&
           (!needs_peers || result->reference_peer_count >= MIN_ISOLATION_PEER_COUNT);
}

/* Returns true if `verdict` would requeue or cancel a batch job with the default options. */
static bool would_stop_job(const struct verdict *verdict)
{
    struct response_inputs inputs = {.verdict = verdict->kind,
                                     .fault_domain = verdict->fault_domain,
                                     .has_hard_failure = verdict->has_hard_failure,
                                     .is_batch = true,
                                     .may_requeue = true,
                                     .can_exclude_any = true};
    return decide_job_response(&inputs).response != JOB_RESPONSE_START;
}

/* Adds the verdict of `check` to `counts`. Returns true if it flags a node. */
static bool count_verdict(const struct model *model, const struct check *check,
                          struct verdict_counts *counts)
{
    CLEANUP(check_analysis_free) struct check_analysis analysis = {};
    analyze_check(&analysis, check);
    CLEANUP(verdict_free) struct verdict verdict = compute_verdict(&analysis);
    counts->passed_job_count += verdict.kind == VERDICT_PASS;
    counts->stopped_job_count += would_stop_job(&verdict);
    for (int i = 0; i < verdict.flagged_node_count; i++) {
        const struct flagged_node *flagged = &verdict.flagged_nodes[i];
        counts->healthy_quarantined_count +=
            !flagged->is_faulty && !model_find_fault(model, model->job_hosts[flagged->node_index]);
    }
    return verdict.flagged_node_count > 0;
}

static void run_job(struct model *model, struct verdict_counts *counts)
{
    CLEANUP(check_free)
    struct check check =
        cluster_run_check(&model->cluster, model->job_hosts, model->job_size, false);
    counts->total_round_count += check.round_count - count_stage_rounds(&check, STAGE_START);
    counts->total_seconds += check.elapsed_seconds;
    counts->faulty_count += model->faults.host_fault_count;
    for (int i = 0; i < model->job_size; i++) {
        const struct host_fault *fault = model_find_fault(model, model->job_hosts[i]);
        counts->faulty_flagged_in_time_count += fault && is_flagged_in_time(&check, i, fault);
    }
    if (count_verdict(model, &check, counts)) {
        CLEANUP(report_free) struct report report = create_check_report(&check);
        CLEANUP(retest_summary_free)
        struct retest_summary retests = simulate_gate_actions(&model->cluster, &report);
        counts->retest_job_count += retests.retest_job_count;
    }
    for (int host = 0; host < model->cluster.host_count; host++) {
        if (!model->cluster.hosts[host].is_drained)
            continue;
        if (model_find_fault(model, host))
            counts->faulty_drained_count++;
        else
            counts->healthy_drained_count++;
    }
}

static void init_experiment_model(struct model *model, const struct experiment *experiment)
{
    uint64_t seed = compute_scenario_seed(experiment->scenario, experiment->seed);
    model_init(model, experiment->layout, compute_model_host_count(experiment->job_size),
               experiment->job_size, experiment->gpus_per_node, seed);
    model->baseline_ratio = experiment->baseline_percent / 100.0;
}

static void generate_job(struct model *model, const struct experiment *experiment)
{
    model_generate_job(model);
    experiment->scenario->apply(model);
}

void run_experiment(const struct experiment *experiment)
{
    CLEANUP(model_free) struct model model = {};
    init_experiment_model(&model, experiment);
    struct verdict_counts counts = {
        create_experiment_header(experiment->scenario->name, experiment)};
    for (int i = 0; i < experiment->job_count; i++) {
        generate_job(&model, experiment);
        run_job(&model, &counts);
    }
    counts.mean_round_count = (double)counts.total_round_count / experiment->job_count;
    counts.mean_seconds = counts.total_seconds / experiment->job_count;
    print_experiment_result(&verdict_counts_schema, &counts);
}

/* Runs the model's job, and returns the CPU time of its planning and its report. */
static double measure_job_milliseconds(struct model *model)
{
    clock_t planner_cpu_time = 0;
    model->cluster.planner_cpu_time = &planner_cpu_time;
    CLEANUP(check_free)
    struct check check =
        cluster_run_check(&model->cluster, model->job_hosts, model->job_size, false);
    model->cluster.planner_cpu_time = nullptr;
    clock_t start_time = clock();
    CLEANUP(report_free) struct report report = create_check_report(&check);
    clock_t report_cpu_time = clock() - start_time;
    return 1e3 * (double)(planner_cpu_time + report_cpu_time) / CLOCKS_PER_SEC;
}

void run_cost_experiment(const struct experiment *experiment)
{
    CLEANUP(model_free) struct model model = {};
    init_experiment_model(&model, experiment);
    struct cost_result result = {create_experiment_header(experiment->scenario->name, experiment)};
    double total_milliseconds = 0;
    for (int i = 0; i < experiment->job_count; i++) {
        generate_job(&model, experiment);
        double milliseconds = measure_job_milliseconds(&model);
        result.max_milliseconds = fmax(result.max_milliseconds, milliseconds);
        total_milliseconds += milliseconds;
        /* A runner does one check, so no job's time may include consolidating the freed memory of
         * the previous job. */
        malloc_trim(0);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    result.mean_milliseconds = total_milliseconds / experiment->job_count;
    result.peak_megabytes = (double)usage.ru_maxrss * 1024 / 1e6;
    print_experiment_result(&cost_result_schema, &result);
}
