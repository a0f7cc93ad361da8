/* nccl-check recheck: tests the nodes that nccl-check has drained or quarantined, and resumes those
 * that pass. This file has the options, the choice of nodes and the output. */
#include <getopt.h>
#include <sys/param.h>

#include "cli/admin/recheck_node.h"
#include "policy/action/retest.h"
#include "spank/client/hostlist.h"

static const char usage[] =
    "Usage: nccl-check recheck [NODES] [--force] [--wait=TIME] [--json]\n"
    "Tests the nodes that nccl-check has drained or quarantined, in a reservation that keeps\n"
    "users' jobs off them, and resumes those that pass. It never changes a node that someone\n"
    "else has drained. Run it as root.\n\n"
    "  NODES            A host list, such as gpu[03,17] (default: all such nodes)\n"
    "      --force      Also test a flapping node: one that was resumed twice within a week\n"
    "      --wait=TIME  How long each test may wait for two peers (default: 5m)\n"
    "      --json       Print JSON\n"
    "  -h, --help       Print this text\n\n"
    "Exit status: 0 all are in service, 1 one stays out of service, 2 invalid usage or Slurm\n"
    "refuses a job, 3 unknown.\n";

enum { DEFAULT_WAIT_SECONDS = 300 };
/* The wait and the test must end before the node's reservation does. */
static constexpr double MAX_WAIT_SECONDS = MAX_QUARANTINE_SECONDS / 2.0;

static const struct {
    const char *status_text; /* follows the node's name in the text output */
    enum exit_status exit_status;
} outcome_descriptors[] = {
    [RECHECK_RESUMED] = {"resumed", EXIT_STATUS_PASS},
    [RECHECK_RELEASED] = {"is released untested", EXIT_STATUS_UNKNOWN},
    [RECHECK_UNTESTED] = {"is unchanged", EXIT_STATUS_UNKNOWN},
    [RECHECK_FAILED] = {"is unchanged", EXIT_STATUS_FAIL},
};

/* The output of --json. */
struct recheck_output {
    struct recheck_result *results;
    int result_count;
};

#define SCHEMA_STRUCT struct recheck_output
static const struct schema recheck_output_schema =
    SCHEMA(ARRAY_FIELD("nodes", results, result_count, &recheck_result_schema));
#undef SCHEMA_STRUCT

static void recheck_output_free(struct recheck_output *output)
{
    schema_free(&recheck_output_schema, output);
}

static enum exit_status get_recheck_exit_status(const struct recheck_output *output)
{
    enum recheck_outcome worst_outcome = RECHECK_RESUMED;
    for (int i = 0; i < output->result_count; i++) {
        if (output->results[i].is_job_refused)
            return EXIT_STATUS_BAD_INPUT;
        worst_outcome = MAX(worst_outcome, output->results[i].outcome);
    }
    return outcome_descriptors[worst_outcome].exit_status;
}

static enum exit_status recheck_nodes(struct admin_context *context,
                                      const struct recheck_options *options,
                                      const struct strings *names, bool as_json)
{
    CLEANUP(recheck_output_free) struct recheck_output output = {};
    for (int i = 0; i < names->count && !is_command_interrupted(); i++) {
        struct recheck_result result;
        if (!recheck_node(context, options, names->items[i], &result)) {
            log_info("%s is in service already", names->items[i]);
            continue;
        }
        *PUSH(output.results, output.result_count) = result;
        if (!as_json)
            printf("%s %s: %s\n", result.node_name, outcome_descriptors[result.outcome].status_text,
                   result.reason);
    }
    if (as_json)
        print_json(&recheck_output_schema, &output);
    else if (names->count == 0)
        puts("No node is drained or quarantined by nccl-check.");
    return get_recheck_exit_status(&output);
}

/* Sets `names` to the nodes of `hostlists`, or to all that nccl-check has removed if there are no
 * hostlists. Fails if a hostlist is invalid or has an unknown node. */
[[nodiscard]] static bool select_nodes(const struct node_table *table,
                                       const struct strings *hostlists, struct strings *names,
                                       struct error *error)
{
    if (hostlists->count == 0) {
        for (uint32_t i = 0; i < table->nodes->record_count; i++) {
            const node_info_t *node = &table->nodes->node_array[i];
            if (node->name && is_removed_by_nccl_check(table, node))
                strings_add(names, xstrdup(node->name));
        }
        return true;
    }
    AUTO_FREE char *hostlist = strings_join(hostlists, ",");
    *names = hostlist_expand(hostlist);
    for (int i = 0; i < names->count; i++)
        if (!node_table_find_node(table, names->items[i]))
            return error_set(error, "%s: no such node", names->items[i]);
    return names->count > 0 || error_set(error, "%s: give a host list", hostlist);
}

static enum exit_status run_recheck(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"force", no_argument, nullptr, 'F'},
        {"wait", required_argument, nullptr, 'W'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct recheck_options options = {.wait_seconds = DEFAULT_WAIT_SECONDS};
    bool as_json = false;
    struct error error;
    for (int option; (option = getopt_long(argc, argv, "h", long_options, nullptr)) != -1;)
        if (option == 'F')
            options.is_forced = true;
        else if (option == 'j')
            as_json = true;
        else if (option != 'W')
            return handle_help_option(option, usage, argv[0]);
        else if (!parse_seconds(optarg, &options.wait_seconds, &error) ||
                 options.wait_seconds > MAX_WAIT_SECONDS)
            return report_usage_error(argv[0], "--wait=%s: give at most 11h, such as 90s or 5m",
                                      optarg);
    CLEANUP(admin_context_free) struct admin_context context = {};
    enum exit_status status = load_admin_context(&context, nullptr);
    if (status != EXIT_STATUS_PASS)
        return status;
    CLEANUP(strings_free) struct strings names = {};
    if (!select_nodes(&context.table, &(struct strings){argv + optind, argc - optind}, &names,
                      &error))
        return report_usage_error(argv[0], "%s", error.message);
    return recheck_nodes(&context, &options, &names, as_json);
}

const struct command recheck_command = {
    "recheck", "Test the drained and quarantined nodes, and resume those that pass", run_recheck};
