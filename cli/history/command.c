/* nccl-check history: prints measurements, baselines and degradations over time. */
#include <errno.h>

#include "cli/history/cluster_page.h"
#include "cli/history/node_page.h"
#include "cli/state/query_options.h"

static const char usage[] =
    "Usage: nccl-check history [OPTION]... [NODE]\n"
    "Print a node's measurements, baselines and degradations over time, or the status of\n"
    "all nodes.\n\n" STATE_QUERY_OPTIONS_HELP
    "Exit status: 0 printed, 2 no such history, 3 some nodes' files could not be read.\n";

/* The JSON of `history NODE`. It does not own its members. */
struct node_output {
    struct history history;
    struct degraded_interval_list intervals;
};

#define SCHEMA_STRUCT struct node_output
static const struct schema node_output_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, history, &history_schema),
    OBJECT_FIELD(nullptr, intervals, &degraded_interval_list_schema));
#undef SCHEMA_STRUCT

static void print_node_json(const struct history *history)
{
    CLEANUP(time_series_list_free)
    struct time_series_list series_list = create_time_series_list(history);
    CLEANUP(degraded_interval_list_free)
    struct degraded_interval_list intervals = find_degraded_intervals(&series_list);
    print_json(&node_output_schema, &(struct node_output){*history, intervals});
}

static enum exit_status print_node_history(const struct state_query *query)
{
    const char *node_name = query->argument;
    CLEANUP(history_free) struct history history = {};
    struct error error;
    if (!find_history(query, read_history, node_name, &history, &error) && error.code != ENOENT)
        return report_input_error(&error);
    AUTO_FREE char *warning = format_skipped_item_warning(node_name, &history);
    if (warning)
        log_sanitized(LOG_LEVEL_WARNING, warning);
    if (history.entry_count == 0) {
        error_format(
            &error,
            "there is no history of a node %s under %s; `nccl-check history` lists the nodes",
            node_name, query->state_dirs_text);
        return report_input_error(&error);
    }
    if (query->renderer)
        print_node_page(query->renderer, node_name, &history);
    else
        print_node_json(&history);
    return EXIT_STATUS_PASS;
}

static enum exit_status print_cluster_history(const struct state_query *query)
{
    CLEANUP(cluster_summary_free) struct cluster_summary cluster = summarize_cluster(query);
    for (int i = 0; i < cluster.warnings.count; i++)
        log_sanitized(LOG_LEVEL_WARNING, cluster.warnings.items[i]);
    for (int i = 0; i < cluster.errors.count; i++)
        log_sanitized(LOG_LEVEL_ERROR, cluster.errors.items[i]);
    if (cluster.node_count == 0) {
        struct error error;
        error_format(
            &error,
            "there is no history under %s: no check has run yet, or StateDir is not shared "
            "with this host",
            query->state_dirs_text);
        return report_input_error(&error);
    }
    if (query->renderer)
        print_cluster_page(query->renderer, &cluster);
    else
        print_json(&cluster_summary_schema, &cluster);
    return cluster.errors.count == 0 ? EXIT_STATUS_PASS : EXIT_STATUS_UNKNOWN;
}

static enum exit_status print_history(const struct state_query *query)
{
    return query->argument ? print_node_history(query) : print_cluster_history(query);
}

static enum exit_status run_history(int argc, char **argv)
{
    return run_state_query(argc, argv, usage, print_history);
}

const struct command history_command = {
    "history", "Print measurements, baselines and degradations over time", run_history};
