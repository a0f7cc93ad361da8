/* Finds the latest report that flags a node, or else a summary of why it was flagged. */
#include "cli/show/node_lookup.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/show/report_lookup.h"
#include "cli/state/report_file.h"
#include "policy/history/health_record.h"
#include "spank/client/query.h"

struct report_file {
    const char *path;
    int64_t modification_time; /* -1 unless it is a regular file */
};

static int compare_newest_first(const void *left, const void *right)
{
    const struct report_file *first = left, *second = right;
    if (first->modification_time != second->modification_time)
        return first->modification_time < second->modification_time ? 1 : -1;
    return strverscmp(second->path, first->path);
}

/* Allocates an array with one item for each of `paths`. */
static struct report_file *sort_newest_first(const struct strings *paths)
{
    struct report_file *files = xcalloc((size_t)paths->count, sizeof *files);
    for (int i = 0; i < paths->count; i++) {
        struct stat status;
        bool is_file = stat(paths->items[i], &status) == 0 && S_ISREG(status.st_mode);
        files[i] = (struct report_file){paths->items[i], is_file ? status.st_mtime : -1};
    }
    qsort(files, (size_t)paths->count, sizeof *files, compare_newest_first);
    return files;
}

/* Returns the job id of the newest report at `paths` that flags `node_name` and is not older than
 * `min_time`, or 0. Skips unreadable reports. */
static uint32_t find_flagging_job_in_reports(const struct strings *paths, const char *node_name,
                                             int64_t min_time)
{
    AUTO_FREE struct report_file *files = sort_newest_first(paths);
    for (int i = 0; i < paths->count && files[i].modification_time >= min_time; i++) {
        CLEANUP(report_free) struct report report = {};
        struct error ignored_error;
        if (may_report_file_flag_node(files[i].path, node_name) &&
            load_report_file(files[i].path, &report, nullptr, &ignored_error) &&
            report.header.job_id != 0 && report_find_flagged(&report, node_name) &&
            report.header.end_time >= min_time)
            return report.header.job_id;
    }
    return 0;
}

static const struct history_entry *find_last_flagged_entry(const struct history *history)
{
    for (int i = history->entry_count; i-- > 0;)
        if (history->entries[i].flag_status != FLAG_STATUS_NONE)
            return &history->entries[i];
    return nullptr;
}

/* Sets `*job_id` to the latest job that flagged `node_name`. The history avoids reading every
 * report. A faulty node may have failed to update it, so the reports after its end are searched.
 * `history_error` is why `history` could not be read, or null. */
[[nodiscard]] static bool find_flagging_job(const struct state_query *query, const char *node_name,
                                            const struct history *history,
                                            const char *history_error, uint32_t *job_id,
                                            struct error *error)
{
    CLEANUP(strings_free) struct strings paths = {};
    bool is_list_complete = list_state_files(query, REPORT_SUBDIRECTORY, "", &paths, error);
    *job_id = find_flagging_job_in_reports(&paths, node_name, get_last_check_time(history));
    const struct history_entry *entry = find_last_flagged_entry(history);
    if (*job_id == 0 && entry)
        *job_id = entry->job_id;
    if (*job_id != 0)
        return true;
    if (!is_list_complete)
        return false;
    if (history->entry_count > 0)
        return error_set(error, "none of the %d checks in the history of %s flags it",
                         history->entry_count, node_name);
    return error_set(error, "no report under %s flags a node %s%s%s", query->state_dirs_text,
                     node_name, history_error ? "; " : "", or_empty(history_error));
}

/* Takes ownership of `summary`. `lookup_error` says why there is no report. */
static void set_fallback_summary(struct loaded_report *loaded, enum summary_source source,
                                 char *summary, const struct error *lookup_error)
{
    loaded->fallback = xcalloc(1, sizeof *loaded->fallback);
    loaded->fallback->source = source;
    loaded->fallback->node_name = xstrdup(loaded->node_name);
    loaded->fallback->comment = (struct job_comment){.verdict = VERDICT_FAIL,
                                                     .restart_count = NO_COUNT,
                                                     .requeue_count = NO_COUNT,
                                                     .ineffective_requeue_count = NO_COUNT};
    loaded->fallback->comment.summary = summary;
    loaded->source_text = xformat("only the node's %s, because %s",
                                  source == SUMMARY_SOURCE_HISTORY ? "history" : "drain reason",
                                  lookup_error->message);
}

/* If StateDir is not shared, only the drain reason is available on this host. On entry, `error`
 * says why there is no report. */
[[nodiscard]] static bool load_fallback_summary(const struct state_query *query,
                                                const struct history *history,
                                                struct loaded_report *loaded, struct error *error)
{
    AUTO_FREE char *reason = nullptr;
    struct error query_error;
    if (query_drain_reason(query->conf_path, loaded->node_name, &reason, &query_error)) {
        set_fallback_summary(loaded, SUMMARY_SOURCE_DRAIN_REASON,
                             xformat("%s is drained: %s", loaded->node_name, reason), error);
        return true;
    }
    const struct history_entry *entry = find_last_flagged_entry(history);
    if (!entry)
        return error_set(error, "%s; %s", error->message, query_error.message);
    set_fallback_summary(loaded, SUMMARY_SOURCE_HISTORY,
                         xformat("%s was %s in job %u on %s: %s", loaded->node_name,
                                 entry->flag_status == FLAG_STATUS_FAULTY ? "faulty" : "a suspect",
                                 entry->job_id,
                                 format_local_time(entry->time, TIME_FORMAT_WITH_SECONDS).text,
                                 or_empty(entry->cause_id)),
                         error);
    return true;
}

/* Allocates the text for a node that has passed a check since `loaded`, or returns null. */
static char *describe_recovery(const struct history *history, const struct loaded_report *loaded)
{
    const struct history_entry *entry = get_last_history_entry(history);
    if (!entry || !entry->is_healthy || find_unresolved_flag(&history->health) ||
        entry->time <= loaded->report.header.end_time)
        return nullptr;
    return xformat("%s has passed, most recently in job %u on %s", loaded->node_name, entry->job_id,
                   format_local_time(entry->time, TIME_FORMAT_WITH_SECONDS).text);
}

bool find_node_report(const struct state_query *query, const char *node_name,
                      struct loaded_report *loaded, struct error *error)
{
    CLEANUP(history_free) struct history history = {};
    struct error history_error;
    bool is_history_unreadable =
        !find_history(query, read_history, node_name, &history, &history_error) &&
        history_error.code != ENOENT;
    uint32_t job_id;
    if (find_flagging_job(query, node_name, &history,
                          is_history_unreadable ? history_error.message : nullptr, &job_id,
                          error) &&
        find_stored_report(query, job_id, LATEST_ATTEMPT, node_name, loaded, error)) {
        loaded->recovery_text = describe_recovery(&history, loaded);
        return true;
    }
    loaded->node_name = node_name;
    return load_fallback_summary(query, &history, loaded, error);
}
