/* nccl-check calibrate: measures a partition's idle nodes, and prints thresholds for slurm.conf.
 * This file has the options, and the loop over hardware types. */
#include <getopt.h>
#include <sys/param.h>

#include "cli/admin/calibrate_nodes.h"
#include "cli/admin/node_groups.h"

static const char usage[] =
    "Usage: nccl-check calibrate -p PARTITION [--max-nodes=N] [--size=SIZE] [--json]\n"
    "Measures the partition's idle nodes through Slurm, excludes and lists outliers, and prints\n"
    "thresholds as #NcclCheck lines to paste into slurm.conf. It drains nothing.\n"
    "Run it as root.\n\n"
    "  -p, --partition=PARTITION  The partition\n"
    "      --max-nodes=N          Use at most N nodes of each hardware type (default: 64)\n"
    "      --size=SIZE            Measure at this size (default: chosen from the bandwidth)\n"
    "      --json                 Print JSON\n"
    "  -h, --help                 Print this text\n\n"
    "Exit status: 0 thresholds printed, 1 NCCL uses sockets in place of RDMA, 2 invalid usage or\n"
    "input, or Slurm refuses a job, 3 nothing could be measured.\n";

enum { DEFAULT_MAX_NODE_COUNT = 64 };

/* Returns true if a GPU node of `partition`, idle or not, has other GRES than `node_name`. */
static bool has_mixed_hardware(const struct node_table *table, const char *partition,
                               const char *node_name)
{
    const node_info_t *reference = node_table_find_node(table, node_name);
    for (uint32_t i = 0; i < table->nodes->record_count; i++) {
        const node_info_t *node = &table->nodes->node_array[i];
        if (node_is_in_partition(node, partition) && get_node_gpu_count(node) > 0 &&
            !nodes_have_same_gres(node, reference))
            return true;
    }
    return false;
}

static enum exit_status calibrate_partition(const struct admin_context *context,
                                            const struct calibrate_options *options, bool as_json)
{
    CLEANUP(node_group_list_free)
    struct node_group_list groups = group_idle_nodes_by_gres(context, options->partition);
    if (groups.count == 0) {
        log_error("no GPU node of %s is idle; try again when some are", options->partition);
        return EXIT_STATUS_UNKNOWN;
    }
    CLEANUP(partition_calibration_free)
    struct partition_calibration calibration = {
        .partition = xstrdup(options->partition),
        .has_mixed_hardware =
            has_mixed_hardware(&context->table, options->partition, groups.items[0].items[0]),
    };
    enum exit_status highest_status = EXIT_STATUS_PASS;
    for (int i = 0; i < groups.count; i++) {
        enum exit_status status =
            calibrate_nodes(context, options, &groups.items[i],
                            PUSH(calibration.hardware_types, calibration.hardware_type_count));
        highest_status = MAX(highest_status, status);
    }
    print_calibration(&calibration, as_json);
    return highest_status;
}

[[nodiscard]] static bool parse_node_count(const char *text, int *node_count, struct error *error)
{
    return (parse_count(text, node_count, error) && *node_count > 0) ||
           error_set(error, "give a number of nodes");
}

static enum exit_status run_calibrate(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"partition", required_argument, nullptr, 'p'},
        {"max-nodes", required_argument, nullptr, 'N'},
        {"size", required_argument, nullptr, 's'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct calibrate_options options = {.max_node_count = DEFAULT_MAX_NODE_COUNT};
    bool as_json = false;
    for (int option; (option = getopt_long(argc, argv, "p:h", long_options, nullptr)) != -1;) {
        struct error error;
        bool is_valid = true;
        if (option == 'p')
            options.partition = optarg;
        else if (option == 'j')
            as_json = true;
        else if (option == 's')
            is_valid = parse_size(optarg, &options.bytes, &error);
        else if (option == 'N')
            is_valid = parse_node_count(optarg, &options.max_node_count, &error);
        else
            return handle_help_option(option, usage, argv[0]);
        if (!is_valid)
            return report_usage_error(argv[0], "%s: %s", optarg, error.message);
    }
    if (!options.partition || optind < argc)
        return report_usage_error(argv[0], "give one partition, with -p");
    CLEANUP(admin_context_free) struct admin_context context = {};
    enum exit_status status = load_admin_context(&context, options.partition);
    return status == EXIT_STATUS_PASS ? calibrate_partition(&context, &options, as_json) : status;
}

const struct command calibrate_command = {
    "calibrate", "Measure a partition, and print thresholds to paste into slurm.conf",
    run_calibrate};
