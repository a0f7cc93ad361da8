/* generate-state DIR NODES GPUS [quick|full] fills the StateDir DIR as a sequence of jobs on the
 * nodes n1, n2 and so on would, with the real planner, report, history and metrics. Each line of
 * standard input is one job, which runs an hour after the previous one:
 *
 *   healthy                 no fault; any other single word means the same
 *   slow NODE GPU PERCENT   that rail has PERCENT of its normal speed; NODE and GPU may be `all`
 *   hang NODE GPU           that rail hangs
 *
 * Each node's Prometheus metrics are written to DIR/NODE.prom. */
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/log.h"
#include "policy/history/entries.h"
#include "policy/history/prometheus.h"
#include "policy/history/store.h"
#include "policy/report/report_builder.h"
#include "t/simulator/cluster.h"
#include "t/simulator/random.h"

enum {
    FIRST_JOB_TIME = 1700000000,
    JOB_INTERVAL_SECONDS = 3600,
    NODES_PER_SWITCH = 16,
    HALF_SPEED_BYTES = 1 << 20, /* the size at which a test reaches half of its peak value */
    DEFAULT_PEAK_VALUE = 330,
};

/* The positions of the words in a line of input. */
enum { WORD_FAULT, WORD_NODE, WORD_GPU, WORD_PERCENT };

/* Noise lowers a result to no less than this fraction. */
static constexpr double MIN_NOISE_FACTOR = 0.98;

/* In GB/s. A test without a row has DEFAULT_PEAK_VALUE. */
static const double peak_values[TEST_COUNT] = {
    [TEST_NODE] = 470,      [TEST_RAIL] = 46,     [TEST_ALL_RAILS] = 46,
    [TEST_ALLREDUCE] = 340, [TEST_ALLTOALL] = 60, [TEST_BROADCAST] = 320,
};

struct generator {
    struct strings job_words; /* the current line of input */
    struct random random;
};

static double get_peak_value(enum test test)
{
    return peak_values[test] > 0 ? peak_values[test] : DEFAULT_PEAK_VALUE;
}

static bool matches_selector(const char *selector, const char *name)
{
    return strcmp(selector, "all") == 0 || strcmp(selector, name) == 0;
}

/* Returns true if the fault in `job_words` affects `step`. */
static bool is_step_affected(const struct cluster *cluster, const struct simulated_step *step,
                             const struct strings *job_words)
{
    if (job_words->count <= WORD_GPU || step->host_count == 1)
        return false;
    AUTO_FREE char *rail_name = xformat("%d", step->rail_index);
    if (step->step->test == TEST_RAIL && !matches_selector(job_words->items[WORD_GPU], rail_name))
        return false;
    for (int i = 0; i < step->host_count; i++)
        if (matches_selector(job_words->items[WORD_NODE], cluster->hosts[step->hosts[i]].name))
            return true;
    return false;
}

static enum outcome measure_step(const struct cluster *cluster, const struct simulated_step *step,
                                 double *value)
{
    struct generator *generator = cluster->context;
    if (!step->step)
        return OUTCOME_OK;
    double bytes = (double)step->step->bytes;
    *value = get_peak_value(step->step->test) * bytes / (bytes + HALF_SPEED_BYTES) *
             draw_uniform(&generator->random, MIN_NOISE_FACTOR, 1);
    if (!is_step_affected(cluster, step, &generator->job_words))
        return OUTCOME_OK;
    if (generator->job_words.count <= WORD_PERCENT)
        return OUTCOME_HANG;
    *value *= strtod(generator->job_words.items[WORD_PERCENT], nullptr) / 100;
    return OUTCOME_OK;
}

static void customize_node(const struct cluster *, int, struct node *node)
{
    replace_text(&node->nccl_version, "2.28.3");
    replace_text(&node->network, "IB");
}

[[nodiscard]] static bool store_report(const char *state_dir, const struct report *report,
                                       struct error *error)
{
    AUTO_FREE char *path = format_report_path(state_dir, report->header.job_id, 0, nullptr);
    AUTO_FREE char *text = format_report_file(report);
    if (!replace_file(path, text, 0644, WRITE_CACHED, error))
        return false;
    CLEANUP(node_entry_list_free) struct node_entry_list entries = create_history_entries(report);
    for (int i = 0; i < entries.count; i++)
        if (entries.items[i].entry &&
            !append_history_entry(state_dir, report->nodes[i].name, entries.items[i].entry, error))
            return false;
    return true;
}

[[nodiscard]] static bool run_job(struct cluster *cluster, uint32_t job_id, const char *state_dir,
                                  struct error *error)
{
    AUTO_FREE int *hosts = xcalloc((size_t)cluster->host_count, sizeof *hosts);
    for (int host = 0; host < cluster->host_count; host++)
        hosts[host] = host;
    cluster->epoch_seconds = FIRST_JOB_TIME + (double)job_id * JOB_INTERVAL_SECONDS;
    cluster->now_seconds = 0;
    CLEANUP(check_free)
    struct check check = cluster_run_check(cluster, hosts, cluster->host_count, false);
    CLEANUP(report_free) struct report report = create_check_report(&check);
    report.header = (struct report_header){
        .job_id = job_id,
        .nodelist = xformat("n[1-%d]", cluster->host_count),
        .level = cluster->level,
        .duration_seconds = cluster->now_seconds,
    };
    cluster_record_report(cluster, &report);
    return store_report(state_dir, &report, error);
}

[[nodiscard]] static bool write_metrics(const char *state_dir, const char *node_name,
                                        struct error *error)
{
    CLEANUP(history_free) struct history history = {};
    if (!read_history(state_dir, node_name, &history, error))
        return false;
    AUTO_FREE char *text = format_prometheus_metrics(&history);
    AUTO_FREE char *path = xformat("%s/%s.prom", state_dir, node_name);
    return replace_file(path, text, 0644, WRITE_CACHED, error);
}

[[nodiscard]] static bool generate_state(struct cluster *cluster, const char *state_dir,
                                         struct error *error)
{
    struct generator *generator = cluster->context;
    AUTO_FREE char *report_directory = xformat("%s/" REPORT_SUBDIRECTORY, state_dir);
    mkdir(state_dir, 0755);
    mkdir(report_directory, 0755);
    char line[256];
    for (uint32_t job_id = 1; fgets(line, sizeof line, stdin); job_id++) {
        generator->job_words = strings_split(line, " \n");
        bool is_stored = run_job(cluster, job_id, state_dir, error);
        strings_free(&generator->job_words);
        if (!is_stored)
            return false;
    }
    for (int host = 0; host < cluster->host_count; host++)
        if (!write_metrics(state_dir, cluster->hosts[host].name, error))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    log_set_program("generate-state");
    struct generator generator = {.random = create_random_stream(1, 1)};
    CLEANUP(cluster_free)
    struct cluster cluster = {.level = LEVEL_QUICK,
                              .driver_version = "580.65",
                              .keeps_history = true,
                              .context = &generator,
                              .measure = measure_step,
                              .customize_node = customize_node};
    int node_count;
    struct error error;
    if (argc < 4 || !parse_count(argv[2], &node_count, &error) ||
        !parse_count(argv[3], &cluster.gpus_per_node, &error) ||
        (argc > 4 && !parse_level(argv[4], &cluster.level, &error))) {
        log_error("give DIR NODES GPUS [LEVEL]");
        return EXIT_FAILURE;
    }
    for (int host = 0; host < node_count; host++)
        cluster_add_host(&cluster, xformat("n%d", host + 1), host / NODES_PER_SWITCH);
    static const enum test tests_with_threshold[] = {TEST_NODE, TEST_RAIL, TEST_ALLREDUCE};
    for (size_t i = 0; i < COUNT_OF(tests_with_threshold); i++)
        cluster_set_threshold(&cluster, tests_with_threshold[i],
                              get_peak_value(tests_with_threshold[i]) / 2);
    if (generate_state(&cluster, argv[1], &error))
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return EXIT_FAILURE;
}
