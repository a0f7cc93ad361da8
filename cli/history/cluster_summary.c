/* Reads and summarizes the histories of all nodes. */
#include "cli/history/cluster_summary.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "policy/history/health_record.h"

enum { MAX_THREAD_COUNT = 8 };

#define SCHEMA_STRUCT struct node_summary
static const struct schema node_summary_schema = SCHEMA(
    FIELD("node", node_name),
    FIELD("time", time),
    FIELD("job", job_id),
    ENUM_FIELD("verdict", verdict, verdict_names),
    ENUM_FIELD("accused", flag_status, flag_status_names, .presence = FIELD_OPTIONAL),
    FIELD("cause", cause_id, .presence = FIELD_OPTIONAL),
    ARRAY_FIELD("figures", latest_measurements.items, latest_measurements.count, &timed_measurement_schema),
    OBJECT_FIELD(nullptr, intervals, &degraded_interval_list_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct cluster_summary
const struct schema cluster_summary_schema =
    SCHEMA(ARRAY_FIELD("nodes", nodes, node_count, &node_summary_schema));
#undef SCHEMA_STRUCT

/* The result for one node. Each member is zeroed if it does not apply. */
struct read_result {
    struct node_summary summary;
    char *error, *warning;
};

/* Shared by the threads, each of which takes the next unread node. */
struct work_queue {
    const struct state_query *query;
    const struct strings *node_names;
    struct read_result *results;
    atomic_int next_index;
};

char *format_skipped_item_warning(const char *node_name, const struct history *history)
{
    if (!history->skipped_item_error)
        return nullptr;
    return xformat("the history of %s has invalid items, which are skipped: %s", node_name,
                   history->skipped_item_error);
}

/* `history` has at least one entry. */
static struct node_summary summarize_node(const char *node_name, const struct history *history)
{
    const struct history_entry *last = get_last_history_entry(history);
    const struct unresolved_flag *flagged = find_unresolved_flag(&history->health);
    CLEANUP(time_series_list_free)
    struct time_series_list series_list = create_time_series_list(history);
    return (struct node_summary){
        .node_name = xstrdup(node_name),
        .time = last->time,
        .job_id = last->job_id,
        .verdict = last->verdict,
        .flag_status = flagged ? flagged->flag_status : FLAG_STATUS_NONE,
        .cause_id = flagged ? copy_nullable_text(flagged->cause_id) : nullptr,
        .latest_measurements = collect_latest_measurements(history),
        .intervals = find_degraded_intervals(&series_list),
    };
}

static struct read_result read_node_summary(const struct state_query *query, const char *node_name)
{
    CLEANUP(history_free) struct history history = {};
    struct error error;
    if (!find_history(query, read_recent_history, node_name, &history, &error))
        return (struct read_result){.error =
                                        error.code == ENOENT ? nullptr : xstrdup(error.message)};
    struct read_result result = {.warning = format_skipped_item_warning(node_name, &history)};
    if (history.entry_count > 0)
        result.summary = summarize_node(node_name, &history);
    return result;
}

static void *process_queue(void *argument)
{
    struct work_queue *queue = argument;
    for (int index; (index = queue->next_index++) < queue->node_names->count;)
        queue->results[index] = read_node_summary(queue->query, queue->node_names->items[index]);
    return nullptr;
}

/* Allocates a result for each of `node_names`. It uses threads because a large cluster has a
 * gigabyte of JSON, usually on shared storage. */
static struct read_result *read_node_summaries(const struct state_query *query,
                                               const struct strings *node_names)
{
    struct work_queue queue = {query, node_names,
                               xcalloc((size_t)node_names->count, sizeof *queue.results)};
    pthread_t threads[MAX_THREAD_COUNT];
    long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    long max_extra_thread_count = MIN(cpu_count, MAX_THREAD_COUNT) - 1; /* this thread works too */
    long started_thread_count = 0;
    while (started_thread_count < max_extra_thread_count &&
           pthread_create(&threads[started_thread_count], nullptr, process_queue, &queue) == 0)
        started_thread_count++;
    process_queue(&queue);
    while (started_thread_count-- > 0)
        pthread_join(threads[started_thread_count], nullptr);
    return queue.results;
}

static int compare_node_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Returns the sorted, unique node names of the history files at `paths`. */
static struct strings get_node_names(const struct strings *paths)
{
    CLEANUP(strings_free) struct strings names = {};
    for (int i = 0; i < paths->count; i++) {
        const char *file_name = strrchr(paths->items[i], '/') + 1;
        strings_add(&names, xstrndup(file_name, strlen(file_name) - strlen(".json")));
    }
    if (names.count > 1)
        qsort(names.items, (size_t)names.count, sizeof *names.items, compare_node_names);
    struct strings unique_names = {};
    for (int i = 0; i < names.count; i++)
        if (i == 0 || strcmp(names.items[i], names.items[i - 1]) != 0)
            strings_add(&unique_names, xstrdup(names.items[i]));
    return unique_names;
}

struct cluster_summary summarize_cluster(const struct state_query *query)
{
    struct cluster_summary summary = {};
    CLEANUP(strings_free) struct strings paths = {};
    struct error error;
    if (!list_state_files(query, HISTORY_SUBDIRECTORY, "", &paths, &error))
        strings_add(&summary.errors, xstrdup(error.message));
    CLEANUP(strings_free) struct strings node_names = get_node_names(&paths);
    AUTO_FREE struct read_result *results = read_node_summaries(query, &node_names);
    for (int i = 0; i < node_names.count; i++) {
        if (results[i].error)
            strings_add(&summary.errors, results[i].error);
        if (results[i].warning)
            strings_add(&summary.warnings, results[i].warning);
        if (results[i].summary.node_name)
            *PUSH(summary.nodes, summary.node_count) = results[i].summary;
    }
    return summary;
}

void cluster_summary_free(struct cluster_summary *summary)
{
    strings_free(&summary->errors);
    strings_free(&summary->warnings);
    schema_free(&cluster_summary_schema, summary);
}
