/* Prints one node's history: its degraded intervals, each time series, and selected checks. */
#include "cli/history/node_page.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/history/degradation.h"
#include "cli/render/test_label.h"
#include "common/clock.h"
#include "policy/history/health_record.h"

enum {
    MAX_INTERVAL_COUNT = 10,
    RECENT_CHECK_COUNT = 10,
    MAX_OLDER_CHECK_COUNT = 20,
    MAX_COLLECTIVE_SERIES_COUNT = 6,
    MAX_SPARKLINE_WIDTH = 40,
    SPARKLINE_LEVEL_COUNT = 8,
};

/* The shortfall from a series' highest value that the levels of a sparkline span. */
static constexpr double SPARKLINE_MAX_SHORTFALL = 0.5;

static void print_intervals(const struct renderer *renderer,
                            const struct degraded_interval_list *intervals)
{
    if (intervals->count == 0)
        return;
    int first_index = MAX(0, intervals->count - MAX_INTERVAL_COUNT);
    render_heading(renderer, first_index > 0 ? "Latest degradations" : "Degradations");
    CLEANUP(table_free) struct table table = table_create(INTERVAL_COLUMNS);
    for (int i = first_index; i < intervals->count; i++)
        add_interval_cells(&table, &intervals->items[i]);
    table_move_unit_to_heading(&table, INTERVAL_UNIT_COLUMN);
    render_table(renderer, &table);
}

static bool is_locale_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool is_utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return is_utf8;
}

struct value_range {
    double min, max; /* both are 0 if there is no value */
};

/* Considers the entries from `first_index` up to, but not including, `end_index`. */
static struct value_range find_value_range(const struct time_series *series, int first_index,
                                           int end_index)
{
    struct value_range range = {};
    for (int i = first_index; i < end_index; i++) {
        if (!series->measurements[i])
            continue;
        double value = series->measurements[i]->value;
        range.min = range.min > 0 ? fmin(range.min, value) : value;
        range.max = fmax(range.max, value);
    }
    return range;
}

/* Each character is the minimum of its checks, so that one slow check is never averaged away. */
static char *format_sparkline(const struct time_series *series, int entry_count)
{
    static const char *const ascii_levels[SPARKLINE_LEVEL_COUNT] = {"#", "#", "=", "-",
                                                                    "-", ".", ".", "_"};
    static const char *const utf8_levels[SPARKLINE_LEVEL_COUNT] = {"█", "▇", "▆", "▅",
                                                                   "▄", "▃", "▂", "▁"};
    const char *const *levels = is_locale_utf8() ? utf8_levels : ascii_levels;
    double max_value = find_value_range(series, 0, entry_count).max;
    int width = MIN(entry_count, MAX_SPARKLINE_WIDTH), pending_padding = 0;
    char *line = xstrdup("");
    for (int i = 0; i < width; i++) {
        double value =
            find_value_range(series, i * entry_count / width, (i + 1) * entry_count / width).min;
        if (value <= 0) {
            pending_padding++;
            continue;
        }
        double level = (1 - value / max_value) / SPARKLINE_MAX_SHORTFALL * SPARKLINE_LEVEL_COUNT;
        xappend(&line, "%*s%s", pending_padding, "",
                levels[(int)fmin(level, SPARKLINE_LEVEL_COUNT - 1)]);
        pending_padding = 0;
    }
    return line;
}

static void add_series_row(struct table *table, const struct time_series *series, int entry_count,
                           bool has_sparkline)
{
    int latest_index = entry_count - 1;
    while (!series->measurements[latest_index])
        latest_index--;
    const struct measurement *latest = series->measurements[latest_index];
    double min_value = find_value_range(series, 0, entry_count).min;
    char *name = format_series_name(&series->key);
    append_nondefault_unit(&name, series->key.test);
    table_add_owned_cell(table, name);
    table_add_cell(table, "%s", format_size(series->key.bytes).text);
    table_add_measurement(table, latest->value)->severity =
        get_series_severity(series, latest_index);
    table_add_measurement(table, min_value)->severity =
        classify_shortfall(min_value, series->median, 0);
    table_add_measurement(table, latest->baseline);
    table_add_measurement(table, latest->threshold);
    table_add_measurement(table, latest->peer_median);
    table_add_owned_cell(table,
                         has_sparkline ? format_sparkline(series, entry_count) : xstrdup(""));
}

/* The x axis counts checks and not time, because those around a drain are only minutes apart, while
 * others may be weeks apart. */
static void add_series_chart(struct chart_list *charts, const struct history *history,
                             const struct time_series *series)
{
    double span_seconds =
        (double)get_last_history_entry(history)->time - (double)history->entries[0].time;
    const char *time_format = span_seconds < SECONDS_PER_DAY ? "%R" : "%b %e";
    AUTO_FREE char *subject = format_series_name(&series->key);
    xappend(&subject, " at %s", format_size(series->key.bytes).text);
    chart_list_add_chart(charts, subject, get_test(series->key.test)->metric->unit);
    for (int i = 0; i < history->entry_count; i++) {
        const struct measurement *measurement = series->measurements[i];
        if (!measurement)
            continue;
        struct short_string time = format_local_time(history->entries[i].time, time_format);
        chart_list_add_point(charts,
                             (struct chart_point){.x = i,
                                                  .label = xstrdup(time.text),
                                                  .value = measurement->value,
                                                  .threshold = measurement->threshold,
                                                  .baseline = measurement->baseline,
                                                  .severity = get_series_severity(series, i)});
    }
}

static int count_measurements(const struct time_series_list *series_list, int series_index)
{
    int count = 0;
    for (int i = 0; i < series_list->history->entry_count; i++)
        count += series_list->items[series_index].measurements[i] != nullptr;
    return count;
}

/* A collective has a series for each job size, so only those with the most measurements are shown.
 */
static bool is_series_shown(const struct time_series_list *series_list, int series_index)
{
    if (series_index < series_list->per_node_count)
        return true;
    int measurement_count = count_measurements(series_list, series_index),
        preceding_series_count = 0;
    for (int i = series_list->per_node_count; i < series_list->count; i++) {
        int count = count_measurements(series_list, i);
        preceding_series_count +=
            count > measurement_count || (count == measurement_count && i < series_index);
    }
    return preceding_series_count < MAX_COLLECTIVE_SERIES_COUNT;
}

static void print_series(const struct renderer *renderer,
                         const struct time_series_list *series_list)
{
    if (series_list->count == 0)
        return;
    bool has_sparklines = !renderer->print_charts;
    CLEANUP(table_free)
    struct table table =
        table_create("Test|>Size|>Latest|>Lowest|>Baseline|>Threshold|>Peers|Trend");
    CLEANUP(chart_list_free) struct chart_list charts = {};
    for (int i = 0; i < series_list->count; i++) {
        if (!is_series_shown(series_list, i))
            continue;
        add_series_row(&table, &series_list->items[i], series_list->history->entry_count,
                       has_sparklines);
        if (!has_sparklines)
            add_series_chart(&charts, series_list->history, &series_list->items[i]);
    }
    render_heading(renderer, "Measurements over time, %s", busbw_metric.unit);
    if (has_sparklines)
        render_paragraph(renderer, "A trend goes from oldest to newest. Its scale is 50%% to 100%% "
                                   "of the highest measurement.");
    render_charts(renderer, &charts);
    render_table(renderer, &table);
}

static void add_version_note(struct strings *notes, const char *component, const char *version,
                             const char *previous_version)
{
    if (*or_empty(version) && *or_empty(previous_version) && strcmp(version, previous_version) != 0)
        strings_add(notes, xformat("%s %s, was %s", component, version, previous_version));
}

static void add_change_notes(struct strings *notes, const struct history_entry *entry,
                             const struct history_entry *previous)
{
    add_version_note(notes, "driver", entry->driver_version, previous->driver_version);
    add_version_note(notes, "NCCL", entry->nccl_version, previous->nccl_version);
    for (int i = 0; i < entry->gpus.count; i++) {
        const struct gpu_id *gpu = &entry->gpus.items[i];
        const struct gpu_id *previous_gpu = gpu_id_list_find(&previous->gpus, gpu->slurm_index);
        if (gpu->uuid && previous_gpu && previous_gpu->uuid &&
            strcmp(gpu->uuid, previous_gpu->uuid) != 0)
            strings_add(notes, xformat("new GPU %d", gpu->slurm_index));
    }
}

/* Allocates the text of the Notes column for the check at `entry_index`, which may be "". */
static char *format_check_notes(const struct history *history, int entry_index)
{
    const struct history_entry *entry = &history->entries[entry_index];
    CLEANUP(strings_free) struct strings notes = {};
    if (entry->flag_status != FLAG_STATUS_NONE)
        strings_add(&notes, format_flag_status(entry->flag_status, entry->cause_id));
    if (entry->is_retest_job)
        strings_add(&notes, xstrdup("retest job"));
    if (entry->is_shared)
        strings_add(&notes, xstrdup("node in use"));
    if (entry->has_shared_regression)
        strings_add(&notes, xstrdup("peers slowed too"));
    if (entry_index > 0)
        add_change_notes(&notes, entry, &history->entries[entry_index - 1]);
    return strings_join(&notes, ", ");
}

/* Returns true if the check at `entry_index`, which is not the last, is at the start or end of a
 * degradation, or has a note that may explain one. */
static bool is_check_notable(const struct time_series_list *series_list, int entry_index)
{
    AUTO_FREE char *notes = format_check_notes(series_list->history, entry_index);
    if (*notes && !series_list->history->entries[entry_index].is_shared)
        return true;
    bool is_degraded = is_check_degraded(series_list, entry_index);
    return is_degraded != is_check_degraded(series_list, entry_index + 1) ||
           is_degraded != (entry_index > 0 && is_check_degraded(series_list, entry_index - 1));
}

/* Allocates a flag for each entry: true for the recent checks and the latest notable ones. */
static bool *select_checks(const struct time_series_list *series_list)
{
    int entry_count = series_list->history->entry_count, older_count = 0;
    bool *is_selected = xcalloc((size_t)entry_count, sizeof *is_selected);
    for (int i = entry_count; i-- > 0 && older_count < MAX_OLDER_CHECK_COUNT;) {
        bool is_recent = i >= entry_count - RECENT_CHECK_COUNT;
        is_selected[i] = is_recent || is_check_notable(series_list, i);
        older_count += is_selected[i] && !is_recent;
    }
    return is_selected;
}

static bool has_other_size(const struct time_series_list *series_list,
                           const struct measurement_key *key)
{
    for (int i = 0; i < series_list->per_node_count; i++) {
        const struct measurement_key *other = &series_list->items[i].key;
        if (other != key && other->test == key->test &&
            other->slurm_gpu_index == key->slurm_gpu_index)
            return true;
    }
    return false;
}

static struct table create_check_table(const struct time_series_list *series_list)
{
    struct table table = table_create("Time|>Job|Verdict");
    for (int i = 0; i < series_list->per_node_count; i++) {
        const struct measurement_key *key = &series_list->items[i].key;
        char *heading = format_series_name(key);
        if (has_other_size(series_list, key))
            xappend(&heading, " %s", format_size(key->bytes).text);
        append_nondefault_unit(&heading, key->test);
        table_add_column(&table, heading, true);
    }
    table_add_column(&table, xstrdup("Notes"), false);
    return table;
}

static void add_check_row(struct table *table, const struct time_series_list *series_list,
                          int entry_index)
{
    const struct history_entry *entry = &series_list->history->entries[entry_index];
    table_add_cell(table, "%s", format_local_time(entry->time, TIME_FORMAT_WITH_MINUTES).text);
    table_add_cell(table, "%u", entry->job_id);
    table_add_cell(table, "%s", verdict_names[entry->verdict]);
    for (int i = 0; i < series_list->per_node_count; i++) {
        const struct time_series *series = &series_list->items[i];
        const struct measurement *measurement = series->measurements[entry_index];
        table_add_measurement(table, measurement ? measurement->value : 0)->severity =
            get_series_severity(series, entry_index);
    }
    table_add_owned_cell(table, format_check_notes(series_list->history, entry_index));
}

static void print_checks(const struct renderer *renderer,
                         const struct time_series_list *series_list)
{
    int entry_count = series_list->history->entry_count;
    CLEANUP(table_free) struct table table = create_check_table(series_list);
    AUTO_FREE bool *is_selected = select_checks(series_list);
    for (int i = 0; i < entry_count; i++)
        if (is_selected[i])
            add_check_row(&table, series_list, i);
    render_heading(renderer, "Checks, %s", busbw_metric.unit);
    if (table_get_row_count(&table) < entry_count)
        render_paragraph(renderer,
                         "%d of %d checks: the latest, those with notes, and the start and end of "
                         "degradations. --json has all.",
                         table_get_row_count(&table), entry_count);
    render_table(renderer, &table);
}

static void print_title(const struct renderer *renderer, const char *node_name,
                        const struct history *history,
                        const struct degraded_interval_list *intervals)
{
    const struct unresolved_flag *flagged = find_unresolved_flag(&history->health);
    bool is_degraded = has_ongoing_interval(intervals);
    AUTO_FREE char *status = flagged ? format_flag_status(flagged->flag_status, flagged->cause_id)
                                     : xstrdup(is_degraded ? "degraded" : "healthy");
    AUTO_FREE char *title = xformat("%s: %s; %d degradation%s in %d check%s since %s", node_name,
                                    status, intervals->count, get_plural_suffix(intervals->count),
                                    history->entry_count, get_plural_suffix(history->entry_count),
                                    format_local_time(history->entries[0].time, "%F").text);
    renderer->begin_page(title, flagged       ? PAGE_STATUS_ERROR
                                : is_degraded ? PAGE_STATUS_WARNING
                                              : PAGE_STATUS_OK);
    if (flagged)
        render_paragraph(renderer, "`nccl-check show %s` has the evidence.", node_name);
}

void print_node_page(const struct renderer *renderer, const char *node_name,
                     const struct history *history)
{
    CLEANUP(time_series_list_free)
    struct time_series_list series_list = create_time_series_list(history);
    CLEANUP(degraded_interval_list_free)
    struct degraded_interval_list intervals = find_degraded_intervals(&series_list);
    print_title(renderer, node_name, history, &intervals);
    print_intervals(renderer, &intervals);
    print_series(renderer, &series_list);
    print_checks(renderer, &series_list);
    renderer->end_page();
}
