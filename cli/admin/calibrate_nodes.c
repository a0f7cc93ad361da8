/* A calibration has three phases: a small check of two nodes that chooses the sizes, a full check
 * of all nodes that is repeated without outliers, and checks of smaller jobs. None drains a node.
 */
#include "cli/admin/calibrate_nodes.h"

#include <string.h>
#include <sys/param.h>

#include "cli/admin/probe_job.h"
#include "policy/report/report_text.h"
#include "spank/client/hostlist.h"

enum {
    INITIAL_TEST_BYTES = 1 << 20,
    MAX_ATTEMPT_COUNT = 4, /* of each of the first two phases */
    PAIR_NODE_COUNT = 2,
    MIN_COMPARISON_NODE_COUNT = 3, /* to identify a slow node by its peers */
};

/* The id of the cause "NCCL uses TCP sockets although the nodes have RDMA". */
#define SOCKETS_CAUSE_ID "sockets"

struct calibration_run {
    const struct admin_context *context;
    const struct calibrate_options *options;
    struct strings nodes;       /* without the outliers */
    uint64_t sizes[TEST_COUNT]; /* in bytes; 0 for a test that is not calibrated */
    struct report *reports;     /* of healthy nodes; the first is that of all nodes */
    int report_count;
    enum exit_status status; /* EXIT_STATUS_PASS until the run has failed */
    struct hardware_calibration *result;
};

static void calibration_run_free(struct calibration_run *run)
{
    strings_free(&run->nodes);
    for (int i = 0; i < run->report_count; i++)
        report_free(&run->reports[i]);
    free(run->reports);
}

/* Records why the run has no thresholds. Returns false. */
static bool fail_run(struct calibration_run *run, enum exit_status status, const char *message)
{
    run->status = status;
    replace_text(&run->result->error_message, message);
    return false;
}

static bool fail_run_with_report(struct calibration_run *run, const struct report *report)
{
    AUTO_FREE char *headline = format_report_headline(report);
    return fail_run(run, report->is_job_refused ? EXIT_STATUS_BAD_INPUT : EXIT_STATUS_UNKNOWN,
                    headline);
}

static bool is_test_calibrated(enum test test)
{
    return get_test(test)->calibration_margin > 0;
}

/* Checks `node_count` of the run's nodes, from `first_index` on. The caller frees the report. */
static struct report measure_nodes(const struct calibration_run *run, int first_index,
                                   int node_count, enum level level)
{
    /* A threshold of 0 makes the check run its size, and evaluate a node only by its peers. */
    CLEANUP(threshold_list_free) struct threshold_list thresholds = {};
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_test_calibrated(test))
            threshold_list_add(&thresholds,
                               &(struct threshold){.test = test, .bytes = run->sizes[test]});
    struct strings nodes = {run->nodes.items + first_index, node_count};
    AUTO_FREE char *hostlist = hostlist_compress(&nodes);
    log_info("measuring %s, up to %s", hostlist, format_size(run->sizes[TEST_ALLREDUCE]).text);
    struct probe_job job = {run->options->partition, &nodes, .level = level,
                            .thresholds = &thresholds};
    return run_probe_check(run->context, &job);
}

/* Checks one pair of nodes after another until one passes or Slurm refuses the job, and returns the
 * last report. In a job of two nodes neither can be flagged as slower than its peers, which at so
 * small a size would mean little. */
static struct report measure_first_passing_pair(const struct calibration_run *run)
{
    int end_index = MIN(run->nodes.count, PAIR_NODE_COUNT * MAX_ATTEMPT_COUNT);
    for (int index = 0;; index += PAIR_NODE_COUNT) {
        CLEANUP(report_free)
        struct report report =
            measure_nodes(run, index, MIN(run->nodes.count - index, PAIR_NODE_COUNT), LEVEL_QUICK);
        if (report.verdict == VERDICT_PASS || report.is_job_refused ||
            index + PAIR_NODE_COUNT >= end_index)
            return STEAL(report);
    }
}

[[nodiscard]] static bool choose_sizes(struct calibration_run *run)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_test_calibrated(test))
            run->sizes[test] = run->options->bytes ? run->options->bytes : INITIAL_TEST_BYTES;
    if (run->options->bytes)
        return true;
    CLEANUP(report_free) struct report report = measure_first_passing_pair(run);
    if (report.verdict != VERDICT_PASS)
        return fail_run_with_report(run, &report);
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_test_calibrated(test))
            run->sizes[test] = choose_calibration_size(&report, test, INITIAL_TEST_BYTES);
    return true;
}

/* Moves the nodes that `report` flags from the run's nodes to its outliers. */
static void exclude_outliers(struct calibration_run *run, const struct report *report)
{
    struct hardware_calibration *result = run->result;
    CLEANUP(strings_free) struct strings previous_nodes = STEAL(run->nodes);
    for (int i = 0; i < previous_nodes.count; i++)
        if (!report_find_flagged(report, previous_nodes.items[i]))
            strings_add(&run->nodes, xstrdup(previous_nodes.items[i]));
    for (int i = 0; i < report_count_flagged(report); i++) {
        const struct flagged_entry *entry = report_get_flagged(report, i);
        if (!strings_contain(&previous_nodes, entry->node_name))
            continue;
        log_info("excluding outlier %s: %s", entry->node_name, entry->evidence);
        schema_copy(&flagged_entry_schema, entry, PUSH(result->outliers, result->outlier_count));
    }
}

static bool has_sockets_finding(const struct report *report)
{
    for (int i = 0; i < report->finding_count; i++)
        if (strcmp(report->findings[i].cause.id, SOCKETS_CAUSE_ID) == 0)
            return true;
    return false;
}

/* Checks all nodes, and repeats that without the outliers until none is left. On success the report
 * is the first of the run's. */
[[nodiscard]] static bool measure_all_nodes(struct calibration_run *run)
{
    for (int attempt = 0; attempt < MAX_ATTEMPT_COUNT && run->nodes.count > 0; attempt++) {
        CLEANUP(report_free)
        struct report report = measure_nodes(run, 0, run->nodes.count, LEVEL_FULL);
        if (has_sockets_finding(&report))
            return fail_run(run, EXIT_STATUS_FAIL,
                            "NCCL uses TCP sockets although the nodes have RDMA, so the thresholds "
                            "would be far too low; install libibverbs and any network plugin, and "
                            "give the check the jobs' settings with Env");
        if (report_count_flagged(&report) > 0) {
            exclude_outliers(run, &report);
            continue;
        }
        /* A failure that is only slow and flags no node comes from the fabric. */
        bool is_usable = report.verdict == VERDICT_PASS ||
                         (report.verdict == VERDICT_FAIL && !report.has_hard_failure);
        if (!is_usable)
            return fail_run_with_report(run, &report);
        *PUSH(run->reports, run->report_count) = STEAL(report);
        return true;
    }
    return fail_run(run, EXIT_STATUS_UNKNOWN, "too many nodes are outliers to find typical values");
}

/* A node that is flagged here has passed the check of all nodes, and is slow only because it is the
 * job's only node behind an uplink. So the report is discarded, and the node is not an outlier. */
static void measure_smaller_job(struct calibration_run *run, int first_index, int node_count)
{
    CLEANUP(report_free)
    struct report report = measure_nodes(run, first_index, node_count, LEVEL_QUICK);
    if (report.verdict == VERDICT_PASS)
        *PUSH(run->reports, run->report_count) = STEAL(report);
}

/* Measures each job size at both ends of the node list, which are the least likely to share a
 * switch. */
[[nodiscard]] static bool measure_smaller_jobs(struct calibration_run *run)
{
    int total_node_count = run->nodes.count;
    for (int node_count = PAIR_NODE_COUNT; node_count > 0 && node_count < total_node_count;
         node_count = get_next_calibration_node_count(node_count, total_node_count)) {
        measure_smaller_job(run, 0, node_count);
        measure_smaller_job(run, total_node_count - node_count, node_count);
    }
    return !is_command_interrupted() || fail_run(run, EXIT_STATUS_UNKNOWN, "interrupted");
}

/* Fills the members of the result that come from `report`, that of all nodes. */
static void record_hardware_details(const struct calibration_run *run, const struct report *report)
{
    struct hardware_calibration *result = run->result;
    CLEANUP(settings_free)
    struct settings settings =
        config_resolve_settings(&run->context->conf, run->options->partition, PAIR_NODE_COUNT);
    result->fabric_groups = find_fabric_groups(report, settings.tolerance);
    if (report->node_count == 0)
        return;
    const struct inventory_entry *node = &report->nodes[0];
    result->gpu_model = copy_nullable_text(node->gpu_model);
    result->gpus_per_node = node->gpu_count;
    result->nccl_version = copy_nullable_text(node->nccl_version);
    result->network = copy_nullable_text(node->network);
}

static void run_calibration_phases(struct calibration_run *run)
{
    if (!choose_sizes(run) || !measure_all_nodes(run))
        return;
    record_hardware_details(run, &run->reports[0]);
    if (!measure_smaller_jobs(run))
        return;
    run->result->thresholds = propose_thresholds(run->reports, run->report_count, run->sizes);
    if (run->result->thresholds.count == 0)
        fail_run(run, EXIT_STATUS_UNKNOWN, "a single GPU has no peer to exchange data with");
}

enum exit_status calibrate_nodes(const struct admin_context *context,
                                 const struct calibrate_options *options,
                                 const struct strings *idle_nodes,
                                 struct hardware_calibration *result)
{
    CLEANUP(strings_free)
    struct strings same_gres_nodes =
        list_nodes_with_same_gres(&context->table, idle_nodes->items[0], options->partition);
    int max_job_node_count =
        MIN(same_gres_nodes.count, get_partition_max_nodes(&context->table, options->partition));
    int node_count = MIN(idle_nodes->count, MIN(max_job_node_count, options->max_node_count));
    CLEANUP(calibration_run_free)
    struct calibration_run run = {
        .context = context,
        .options = options,
        .nodes = strings_copy(&(struct strings){idle_nodes->items, node_count}),
        .result = result,
    };
    if (node_count < MIN(max_job_node_count, MIN_COMPARISON_NODE_COUNT))
        fail_run(&run, EXIT_STATUS_UNKNOWN, "three idle nodes are required to identify a slow one");
    else
        run_calibration_phases(&run);
    result->nodelist = hostlist_compress(&run.nodes);
    result->node_count = run.nodes.count;
    result->total_node_count = same_gres_nodes.count;
    return run.status;
}
