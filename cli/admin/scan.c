/* nccl-check scan: checks the idle nodes, so that faults are found without delaying users' jobs. */
#include <getopt.h>
#include <sys/param.h>

#include "cli/admin/node_groups.h"
#include "cli/admin/probe_job.h"
#include "policy/report/report_text.h"

static const char usage[] =
    "Usage: nccl-check scan [-p PARTITION] [quick|full] [--json]\n"
    "Runs the health check on the idle nodes, with the same thresholds, drains and limits as\n"
    "before a job. Run it as root.\n\n"
    "  -p, --partition=PARTITION  Scan only this one (default: each with a threshold or a Prolog)\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 pass or nothing idle, 1 fail, 2 invalid usage or Slurm refuses a job,\n"
    "3 unknown.\n";

/* The output of --json. */
struct scan_output {
    enum verdict_kind verdict; /* the most severe of the reports' */
    struct report *reports;
    int report_count;
};

#define SCHEMA_STRUCT struct scan_output
static const struct schema scan_output_schema = SCHEMA(
    ENUM_FIELD("verdict", verdict, verdict_names),
    ARRAY_FIELD("reports", reports, report_count, &report_schema));
#undef SCHEMA_STRUCT

struct scan {
    struct admin_context context;
    enum level level;
    bool as_json;
    struct name_index selected_nodes; /* a set, because partitions may overlap */
    bool is_job_refused;
    struct scan_output output;
};

static void scan_free(struct scan *scan)
{
    admin_context_free(&scan->context);
    name_index_free(&scan->selected_nodes);
    schema_free(&scan_output_schema, &scan->output);
}

static void run_scan_job(struct scan *scan, const char *partition, const struct strings *nodes)
{
    const partition_info_t *info = find_partition(scan->context.table.partitions, partition);
    if ((uint32_t)nodes->count < info->min_nodes) {
        log_warning("%s has fewer idle nodes than its MinNodes", partition);
        return;
    }
    struct probe_job job = {partition, nodes, .level = scan->level, .may_drain = true};
    struct report *report = PUSH(scan->output.reports, scan->output.report_count);
    *report = run_probe_check(&scan->context, &job);
    if (!scan->as_json) {
        AUTO_FREE char *lines = format_report_lines(report);
        puts(lines);
    }
    scan->is_job_refused |= report->is_job_refused;
    scan->output.verdict = MAX(scan->output.verdict, report->verdict);
}

/* Checks those of `idle_nodes`, which have the same GRES, that no earlier partition has. */
static void scan_node_group(struct scan *scan, const char *partition,
                            const struct strings *idle_nodes)
{
    CLEANUP(strings_free) struct strings nodes = {};
    for (int i = 0; i < idle_nodes->count; i++)
        if (name_index_find(&scan->selected_nodes, idle_nodes->items[i]) < 0) {
            name_index_set(&scan->selected_nodes, idle_nodes->items[i], 0);
            strings_add(&nodes, xstrdup(idle_nodes->items[i]));
        }
    CLEANUP(node_group_list_free)
    struct node_group_list jobs = split_into_probe_jobs(&scan->context.table, partition, &nodes);
    for (int i = 0; i < jobs.count && !is_command_interrupted(); i++)
        run_scan_job(scan, partition, &jobs.items[i]);
}

static void scan_partition(struct scan *scan, const char *partition)
{
    struct error error;
    if (!check_partition_is_up(&scan->context, partition, &error)) {
        log_warning("%s", error.message);
        return;
    }
    CLEANUP(node_group_list_free)
    struct node_group_list groups = group_idle_nodes_by_gres(&scan->context, partition);
    if (groups.count == 0 && !scan->as_json)
        printf("nccl-check: no GPU node of %s is idle\n", partition);
    for (int i = 0; i < groups.count; i++)
        scan_node_group(scan, partition, &groups.items[i]);
}

/* Scans each partition that has a threshold or a Prolog. Returns false if there is none. */
static bool scan_checked_partitions(struct scan *scan)
{
    const struct slurm_conf *conf = &scan->context.conf;
    bool has_checked_partition = false;
    for (int i = 0; i < conf->partitions.count; i++)
        if (is_partition_checked(conf, conf->partitions.items[i])) {
            scan_partition(scan, conf->partitions.items[i]);
            has_checked_partition = true;
        }
    return has_checked_partition;
}

static enum exit_status run_scan(int argc, char **argv)
{
    static const struct option options[] = {
        {"partition", required_argument, nullptr, 'p'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    CLEANUP(scan_free) struct scan scan = {.level = LEVEL_QUICK};
    const char *partition = nullptr;
    for (int option; (option = getopt_long(argc, argv, "p:h", options, nullptr)) != -1;)
        if (option == 'p')
            partition = optarg;
        else if (option == 'j')
            scan.as_json = true;
        else
            return handle_help_option(option, usage, argv[0]);
    struct error error;
    if (optind < argc && (optind + 1 < argc || !parse_level(argv[optind], &scan.level, &error) ||
                          scan.level == LEVEL_OFF))
        return report_usage_error(argv[0], "%s: give quick or full, or a partition with -p",
                                  argv[argc - 1]);
    enum exit_status status = load_admin_context(&scan.context, partition);
    if (status != EXIT_STATUS_PASS)
        return status;
    if (partition) {
        scan_partition(&scan, partition);
    } else if (!scan_checked_partitions(&scan)) {
        log_error("no partition has a threshold or a Prolog; give one with -p");
        return EXIT_STATUS_BAD_INPUT;
    }
    if (scan.as_json)
        print_json(&scan_output_schema, &scan.output);
    return scan.is_job_refused ? EXIT_STATUS_BAD_INPUT
                               : get_verdict_exit_status(scan.output.verdict);
}

const struct command scan_command = {"scan", "Run the health check on the idle nodes", run_scan};
