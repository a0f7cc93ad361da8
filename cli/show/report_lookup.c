/* Finds the report of a job among its attempts, or else the summary in its AdminComment. */
#include "cli/show/report_lookup.h"

#include <string.h>

#include "cli/state/report_file.h"
#include "policy/report/report_text.h"
#include "spank/client/query.h"

/* `path` is a result of format_report_path(), whose file name starts with JOB.RESTARTS. */
static int parse_restart_count(const char *path)
{
    return (int)strtol(strchr(strrchr(path, '/'), '.') + 1, nullptr, 10);
}

static int compare_restart_counts(const void *left, const void *right)
{
    int first = parse_restart_count(*(char *const *)left);
    int second = parse_restart_count(*(char *const *)right);
    return (first > second) - (first < second);
}

/* Lists the reports at `paths` in `loaded->attempts`, and loads the latest, if any, that matches
 * `restart_count` and flags `loaded->node_name`, if that is set. Fails at an unreadable candidate,
 * because an earlier verdict would be mistaken for the job's. */
[[nodiscard]] static bool load_attempts(const struct strings *paths, int restart_count,
                                        struct loaded_report *loaded, struct error *error)
{
    loaded->attempts = xcalloc((size_t)paths->count, sizeof *loaded->attempts);
    loaded->attempt_count = paths->count;
    for (int i = paths->count; i-- > 0;) {
        struct job_attempt *attempt = &loaded->attempts[i];
        attempt->restart_count = parse_restart_count(paths->items[i]);
        bool is_candidate = !loaded->source_text && (restart_count == LATEST_ATTEMPT ||
                                                     restart_count == attempt->restart_count);
        CLEANUP(report_free) struct report report = {};
        AUTO_FREE char *json_text = nullptr;
        if (!load_report_file(paths->items[i], &report, &json_text, error)) {
            if (is_candidate)
                return false;
            attempt->headline = xstrdup(error->message);
            continue;
        }
        attempt->time = report.header.end_time;
        attempt->response = report.response;
        attempt->headline = format_report_headline(&report);
        if (is_candidate &&
            (!loaded->node_name || report_find_flagged(&report, loaded->node_name))) {
            attempt->is_selected = true;
            loaded->report = STEAL(report);
            loaded->json_text = STEAL(json_text);
            loaded->source_text = xstrdup(paths->items[i]);
        }
    }
    return true;
}

bool find_stored_report(const struct state_query *query, uint32_t job_id, int restart_count,
                        const char *node_name, struct loaded_report *loaded, struct error *error)
{
    AUTO_FREE char *prefix = xformat("%u.", job_id);
    CLEANUP(strings_free) struct strings paths = {};
    struct error list_error;
    bool is_list_complete =
        list_state_files(query, REPORT_SUBDIRECTORY, prefix, &paths, &list_error);
    if (paths.count > 1)
        qsort(paths.items, (size_t)paths.count, sizeof *paths.items, compare_restart_counts);
    CLEANUP(loaded_report_free)
    struct loaded_report result = {.job_id = job_id, .node_name = node_name};
    if (!load_attempts(&paths, restart_count, &result, error))
        return false;
    if (result.source_text) {
        *loaded = STEAL(result);
        return true;
    }
    if (!is_list_complete)
        return error_set(error, "%s", list_error.message);
    AUTO_FREE char *job_name = restart_count == LATEST_ATTEMPT
                                   ? xformat("%u", job_id)
                                   : xformat("%u.%d", job_id, restart_count);
    return error_set(error, "there is no report of job %s under %s", job_name,
                     query->state_dirs_text);
}

bool find_job_report(const struct state_query *query, uint32_t job_id, int restart_count,
                     struct loaded_report *loaded, struct error *error)
{
    if (find_stored_report(query, job_id, restart_count, nullptr, loaded, error))
        return true;
    /* The AdminComment describes only the latest attempt. */
    if (restart_count != LATEST_ATTEMPT)
        return false;
    struct fallback_summary summary = {.source = SUMMARY_SOURCE_ADMIN_COMMENT, .job_id = job_id};
    struct error query_error;
    if (!query_job_comment(query->conf_path, job_id, &summary.comment, &query_error))
        return error_set(error, "%s; %s", error->message, query_error.message);
    loaded->fallback = xmemdup(&summary, sizeof summary);
    loaded->source_text =
        xformat("only the summary in the job's AdminComment, because %s", error->message);
    return true;
}
