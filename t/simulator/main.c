/* t/sim: runs the real planner and retest policy on a model, or on a table of measured pairs. */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "common/log.h"
#include "t/simulator/busy_experiment.h"
#include "t/simulator/history_scenarios.h"
#include "t/simulator/pairs.h"
#include "t/simulator/replay.h"

enum { EXIT_USAGE = 2, MAX_JOB_SIZE = 65536 };
enum { DEFAULT_GPUS_PER_NODE = 8, DEFAULT_JOB_COUNT = 1000, DEFAULT_SEED = 1 };
enum { DEFAULT_HOST_COUNT = 256, DEFAULT_NODE_CHECK_COUNT = 100000 };

static const char USAGE[] =
    "usage: sim --pairs FILE --floor GBPS [--nodes A,B,...]\n"
    "         print one job's report after its retest jobs, from a table of node_a, node_b, busbw\n"
    "       sim --pairs FILE --floor GBPS --size N [--jobs N] [--seed N]\n"
    "         count the drains in jobs on random nodes of the table\n"
    "       sim --scenario NAME --size N [--gpus N] [--jobs N] [--seed N] [--baselines PERCENT]\n"
    "           [--layout topology|names|shuffled|discovered|rails] [--cost]\n"
    "         count the verdicts of jobs on the model, or measure their CPU time and memory\n"
    "       sim --busy SCENARIO --size N [--layout ...] [--gpus N] [--seed N] [--hosts N]\n"
    "           [--checks N] [--faults N] [--load backfill|full|shared] [--local-state]\n"
    "           [--trace NODE]\n"
    "         count the drains and quarantines in --checks node checks, on a cluster with a queue\n"
    "         of jobs of up to --size nodes; describe each wrong result on standard error\n"
    "       sim --story NAME --size N [--layout ...] [--gpus N] [--lives N] [--seed N]\n"
    "         count the verdicts in --lives runs of a multi-job scenario, on clusters that have\n"
    "         low thresholds and keep a history\n";

enum option_id {
    OPTION_ID_PAIRS = 1,
    OPTION_ID_THRESHOLD,
    OPTION_ID_NODES,
    OPTION_ID_SCENARIO,
    OPTION_ID_HISTORY_SCENARIO,
    OPTION_ID_LAYOUT,
    OPTION_ID_SIZE,
    OPTION_ID_GPUS,
    OPTION_ID_JOBS,
    OPTION_ID_SEED,
    OPTION_ID_BASELINES,
    OPTION_ID_COST,
    OPTION_ID_BUSY,
    OPTION_ID_HOSTS,
    OPTION_ID_CHECKS,
    OPTION_ID_FAULTS,
    OPTION_ID_LOAD,
    OPTION_ID_LOCAL_STATE,
    OPTION_ID_TRACE,
    OPTION_ID_HELP,
};

struct arguments {
    const char *pair_table_path, *node_names;
    double threshold;
    struct experiment experiment;
    const struct history_scenario *history_scenario;
    struct busy_parameters busy_parameters;
    bool has_busy_option; /* one that sets `busy_parameters` */
    bool is_busy_requested, is_cost_requested, is_help_requested;
};

/* contrib/bench-simulator reads the names under the two headings. */
static void print_usage(void)
{
    fputs(USAGE, stdout);
    puts("stories:");
    for (size_t i = 0; i < history_scenario_count; i++)
        printf("  %-13s %s\n", history_scenarios[i].name, history_scenarios[i].description);
    puts("scenarios:");
    for (size_t i = 0; i < scenario_count; i++)
        printf("  %-13s %s\n", scenarios[i].name, scenarios[i].description);
}

static bool parse_layout(const char *text, enum layout *layout, struct error *error)
{
    int index = find_name(layout_names, text);
    if (index < 0)
        return error_set(error, "give topology, names, shuffled, discovered or rails");
    *layout = (enum layout)index;
    return true;
}

static bool parse_positive_count(const char *text, int max_count, int *count, struct error *error)
{
    if (!parse_count(text, count, error))
        return false;
    if (*count < 1)
        return error_set(error, "give at least 1");
    return *count <= max_count || error_set(error, "give at most %d", max_count);
}

static bool parse_load(const char *text, enum load *load, struct error *error)
{
    int index = find_name(load_names, text);
    if (index < 0)
        return error_set(error, "give backfill, full or shared");
    *load = (enum load)index;
    return true;
}

static bool parse_busy_option(struct busy_parameters *parameters, enum option_id id,
                              const char *text, struct error *error)
{
    switch (id) {
    case OPTION_ID_HOSTS:
        return parse_positive_count(text, MAX_JOB_SIZE, &parameters->host_count, error);
    case OPTION_ID_CHECKS:
        return parse_positive_count(text, INT_MAX / 2, &parameters->node_check_count, error);
    case OPTION_ID_FAULTS:
        return parse_positive_count(text, MAX_CONCURRENT_FAULT_COUNT, &parameters->fault_count,
                                    error);
    case OPTION_ID_LOAD:
        return parse_load(text, &parameters->load, error);
    case OPTION_ID_TRACE:
        parameters->traced_node_name = text;
        return true;
    default:
        parameters->has_local_state = true;
        return true;
    }
}

static bool parse_option(struct arguments *arguments, enum option_id id, const char *text,
                         struct error *error)
{
    struct experiment *experiment = &arguments->experiment;
    switch (id) {
    case OPTION_ID_PAIRS:
        arguments->pair_table_path = text;
        break;
    case OPTION_ID_NODES:
        arguments->node_names = text;
        break;
    case OPTION_ID_THRESHOLD:
        return parse_busbw(text, &arguments->threshold, error);
    case OPTION_ID_SCENARIO:
    case OPTION_ID_BUSY:
        arguments->is_busy_requested = id == OPTION_ID_BUSY;
        experiment->scenario = find_scenario(text);
        return experiment->scenario || error_set(error, "no such scenario; --help lists them");
    case OPTION_ID_HISTORY_SCENARIO:
        arguments->history_scenario = find_history_scenario(text);
        return arguments->history_scenario || error_set(error, "no such story; --help lists them");
    case OPTION_ID_BASELINES:
        return parse_count(text, &experiment->baseline_percent, error);
    case OPTION_ID_LAYOUT:
        return parse_layout(text, &experiment->layout, error);
    case OPTION_ID_SIZE:
        return parse_positive_count(text, MAX_JOB_SIZE, &experiment->job_size, error);
    case OPTION_ID_GPUS:
        return parse_positive_count(text, MAX_GPUS_PER_NODE, &experiment->gpus_per_node, error);
    case OPTION_ID_JOBS:
        return parse_positive_count(text, INT_MAX, &experiment->job_count, error);
    case OPTION_ID_SEED:
        return parse_count(text, &experiment->seed, error);
    case OPTION_ID_COST:
        arguments->is_cost_requested = true;
        break;
    case OPTION_ID_HOSTS:
    case OPTION_ID_CHECKS:
    case OPTION_ID_FAULTS:
    case OPTION_ID_LOAD:
    case OPTION_ID_LOCAL_STATE:
    case OPTION_ID_TRACE:
        arguments->has_busy_option = true;
        return parse_busy_option(&arguments->busy_parameters, id, text, error);
    case OPTION_ID_HELP:
        arguments->is_help_requested = true;
        break;
    }
    return true;
}

static bool parse_arguments(struct arguments *arguments, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"pairs", required_argument, nullptr, OPTION_ID_PAIRS},
        {"floor", required_argument, nullptr, OPTION_ID_THRESHOLD},
        {"nodes", required_argument, nullptr, OPTION_ID_NODES},
        {"scenario", required_argument, nullptr, OPTION_ID_SCENARIO},
        {"layout", required_argument, nullptr, OPTION_ID_LAYOUT},
        {"size", required_argument, nullptr, OPTION_ID_SIZE},
        {"gpus", required_argument, nullptr, OPTION_ID_GPUS},
        {"jobs", required_argument, nullptr, OPTION_ID_JOBS},
        {"seed", required_argument, nullptr, OPTION_ID_SEED},
        {"cost", no_argument, nullptr, OPTION_ID_COST},
        {"story", required_argument, nullptr, OPTION_ID_HISTORY_SCENARIO},
        {"lives", required_argument, nullptr, OPTION_ID_JOBS},
        {"baselines", required_argument, nullptr, OPTION_ID_BASELINES},
        {"busy", required_argument, nullptr, OPTION_ID_BUSY},
        {"hosts", required_argument, nullptr, OPTION_ID_HOSTS},
        {"checks", required_argument, nullptr, OPTION_ID_CHECKS},
        {"faults", required_argument, nullptr, OPTION_ID_FAULTS},
        {"load", required_argument, nullptr, OPTION_ID_LOAD},
        {"local-state", no_argument, nullptr, OPTION_ID_LOCAL_STATE},
        {"trace", required_argument, nullptr, OPTION_ID_TRACE},
        {"help", no_argument, nullptr, OPTION_ID_HELP},
        {},
    };
    for (int id, index = 0; (id = getopt_long(argc, argv, ":", options, &index)) != -1;) {
        if (id == '?' || id == ':')
            return error_set(error, "%s: %s; see --help", argv[optind - 1],
                             id == ':' ? "the option needs a value" : "no such option");
        if (!parse_option(arguments, (enum option_id)id, optarg, error))
            return error_wrap(error, "--%s %s", options[index].name, optarg);
    }
    return optind >= argc || error_set(error, "%s: not an option; see --help", argv[optind]);
}

static bool run_on_pair_table(const struct arguments *arguments, struct error *error)
{
    const struct experiment *experiment = &arguments->experiment;
    if (arguments->threshold <= 0)
        return error_set(error, "--pairs needs --floor GBPS");
    if (experiment->scenario || arguments->history_scenario || arguments->is_cost_requested)
        return error_set(
            error, "--scenario, --busy, --story and --cost are for the model, not for --pairs");
    CLEANUP(free_pair_table) struct cluster cluster = {};
    if (!load_pair_table(&cluster, arguments->pair_table_path, arguments->threshold, error))
        return false;
    if (experiment->job_size == 0)
        return replay_job(&cluster, arguments->node_names, error);
    if (arguments->node_names)
        return error_set(error, "give --nodes or --size, not both");
    if (experiment->job_size > cluster.host_count)
        return error_set(error, "--size %d: the table has %d nodes", experiment->job_size,
                         cluster.host_count);
    replay_random_jobs(&cluster, experiment->job_size, experiment->job_count, experiment->seed);
    return true;
}

static bool run_on_model(const struct arguments *arguments, struct error *error)
{
    const struct experiment *experiment = &arguments->experiment;
    if (arguments->node_names || arguments->threshold > 0)
        return error_set(error, "--floor and --nodes need --pairs FILE");
    if (!experiment->scenario == !arguments->history_scenario || experiment->job_size == 0)
        return error_set(
            error,
            "give --pairs and --floor, or --size with --scenario, --busy or --story; see --help");
    if ((arguments->history_scenario || arguments->is_busy_requested) &&
        (arguments->is_cost_requested || experiment->baseline_percent != 0))
        return error_set(error, "--cost and --baselines are for --scenario");
    if (arguments->is_busy_requested)
        return run_busy_experiment(experiment, &arguments->busy_parameters, error);
    if (arguments->history_scenario)
        run_history_experiment(arguments->history_scenario, experiment);
    else if (arguments->is_cost_requested)
        run_cost_experiment(experiment);
    else
        run_experiment(experiment);
    return true;
}

static bool run_simulator(int argc, char **argv, struct error *error)
{
    struct arguments arguments = {
        .experiment = {.layout = LAYOUT_NAMES,
                       .gpus_per_node = DEFAULT_GPUS_PER_NODE,
                       .job_count = DEFAULT_JOB_COUNT,
                       .seed = DEFAULT_SEED},
        .busy_parameters = {.host_count = DEFAULT_HOST_COUNT,
                            .node_check_count = DEFAULT_NODE_CHECK_COUNT}};
    if (!parse_arguments(&arguments, argc, argv, error))
        return false;
    if (arguments.is_help_requested) {
        print_usage();
        return true;
    }
    if (arguments.has_busy_option && !arguments.is_busy_requested)
        return error_set(
            error, "--hosts, --checks, --faults, --load, --local-state and --trace need --busy");
    return arguments.pair_table_path ? run_on_pair_table(&arguments, error)
                                     : run_on_model(&arguments, error);
}

int main(int argc, char **argv)
{
    log_set_program("sim");
    struct error error;
    if (run_simulator(argc, argv, &error))
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return EXIT_USAGE;
}
