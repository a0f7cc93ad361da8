/* Finds the degraded intervals of a history, and formats them. */
#include "cli/history/degradation.h"

#include <math.h>

#include "cli/render/renderer.h"
#include "policy/history/health_record.h"

#define SCHEMA_STRUCT struct degraded_measurement
static const struct schema degraded_measurement_schema = SCHEMA(
    OBJECT_FIELD(nullptr, measurement, &measurement_schema),
    FIELD("usual", expected_value),
    FIELD("loss", shortfall));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct degraded_interval
static const struct schema degraded_interval_schema = SCHEMA(
    FIELD("from", start_time),
    FIELD("job", job_id),
    FIELD("checks", check_count),
    FIELD("shared_change", has_shared_regression, .presence = FIELD_OPTIONAL),
    ENUM_FIELD("accused", flag_status, flag_status_names, .presence = FIELD_OPTIONAL),
    FIELD("cause", cause_id, .presence = FIELD_OPTIONAL),
    POINTER_FIELD("deepest", worst, &degraded_measurement_schema, .presence = FIELD_OPTIONAL),
    FIELD("until", end_time, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct degraded_interval_list
const struct schema degraded_interval_list_schema =
    SCHEMA(ARRAY_FIELD("dips", items, count, &degraded_interval_schema));
#undef SCHEMA_STRUCT

bool is_check_degraded(const struct time_series_list *series_list, int entry_index)
{
    for (int i = 0; i < series_list->per_node_count; i++)
        if (get_series_severity(&series_list->items[i], entry_index) >= SEVERITY_MAJOR)
            return true;
    return series_list->history->entries[entry_index].flag_status != FLAG_STATUS_NONE;
}

static void update_worst_measurement(struct degraded_interval *interval,
                                     const struct time_series *series, int entry_index)
{
    if (get_series_severity(series, entry_index) < SEVERITY_MINOR)
        return;
    const struct measurement *measurement = series->measurements[entry_index];
    double expected_value = get_series_expected_value(series, entry_index);
    double shortfall = fmax(0, 1 - measurement->value / expected_value);
    if (interval->worst && shortfall <= interval->worst->shortfall)
        return;
    if (!interval->worst)
        interval->worst = xcalloc(1, sizeof *interval->worst);
    *interval->worst = (struct degraded_measurement){*measurement, expected_value, shortfall};
}

static void extend_interval(struct degraded_interval *interval,
                            const struct time_series_list *series_list, int entry_index)
{
    const struct history_entry *entry = &series_list->history->entries[entry_index];
    if (interval->check_count++ == 0) {
        interval->start_time = entry->time;
        interval->job_id = entry->job_id;
        interval->failed_stage = UNKNOWN_STAGE;
        interval->failed_gpu_index = NO_INDEX;
    }
    interval->has_shared_regression |= entry->has_shared_regression;
    if (entry->flag_status != FLAG_STATUS_NONE) {
        interval->flag_status = entry->flag_status;
        interval->failed_stage = entry->failed_stage;
        interval->failed_gpu_index = entry->failed_gpu_index;
        interval->job_id = entry->job_id;
        if (entry->cause_id)
            replace_text(&interval->cause_id, entry->cause_id);
    }
    for (int i = 0; i < series_list->per_node_count; i++)
        update_worst_measurement(interval, &series_list->items[i], entry_index);
}

static bool has_same_test_and_gpu(const struct history_entry *entry,
                                  const struct measurement_key *key)
{
    for (int i = 0; i < entry->measurement_count; i++)
        if (entry->measurements[i].key.test == key->test &&
            entry->measurements[i].key.slurm_gpu_index == key->slurm_gpu_index)
            return true;
    return false;
}

/* Only a healthy check that ran the degraded test on the degraded GPU shows a recovery. */
static bool is_recovery(const struct degraded_interval *interval, const struct history_entry *entry)
{
    return entry->is_healthy && has_entry_passed_stage(entry, interval->failed_stage) &&
           (interval->failed_gpu_index == NO_INDEX ||
            gpu_id_list_find(&entry->gpus, interval->failed_gpu_index)) &&
           (!interval->worst || has_same_test_and_gpu(entry, &interval->worst->measurement.key));
}

struct degraded_interval_list find_degraded_intervals(const struct time_series_list *series_list)
{
    struct degraded_interval_list intervals = {};
    struct degraded_interval *ongoing = nullptr;
    for (int i = 0; i < series_list->history->entry_count; i++) {
        const struct history_entry *entry = &series_list->history->entries[i];
        if (is_check_degraded(series_list, i)) {
            if (!ongoing)
                ongoing = PUSH(intervals.items, intervals.count);
            extend_interval(ongoing, series_list, i);
        } else if (ongoing && is_recovery(ongoing, entry)) {
            ongoing->end_time = entry->time;
            ongoing = nullptr;
        }
    }
    /* The health record knows more than the entries, such as the state of the NICs. */
    struct degraded_interval *last =
        intervals.count > 0 ? &intervals.items[intervals.count - 1] : nullptr;
    if (last && last->flag_status != FLAG_STATUS_NONE &&
        find_unresolved_flag(&series_list->history->health))
        last->end_time = 0;
    return intervals;
}

bool has_ongoing_interval(const struct degraded_interval_list *intervals)
{
    return intervals->count > 0 && intervals->items[intervals->count - 1].end_time == 0;
}

void degraded_interval_list_free(struct degraded_interval_list *intervals)
{
    schema_free(&degraded_interval_list_schema, intervals);
}

char *format_flag_status(enum flag_status status, const char *cause_id)
{
    if (status == FLAG_STATUS_NONE)
        return xstrdup("");
    return xformat("%s (%s)", status == FLAG_STATUS_FAULTY ? "faulty" : "suspect",
                   or_empty(cause_id));
}

/* The cells are empty if `worst` is null, except for the unit, which all rows should share. */
static void add_worst_measurement_cells(struct table *table,
                                        const struct degraded_measurement *worst)
{
    const struct measurement measurement = worst ? worst->measurement : (struct measurement){};
    double expected_value = worst ? worst->expected_value : 0;
    table_add_owned_cell(table, worst ? format_series_name(&measurement.key) : xstrdup(""));
    table_add_measurement(table, measurement.value)->severity =
        classify_shortfall(measurement.value, expected_value, measurement.threshold);
    table_add_cell(table, "%s",
                   worst ? get_test(measurement.key.test)->metric->unit : busbw_metric.unit);
    table_add_measurement(table, expected_value);
    table_add_owned_cell(table, worst ? xformat("%.0f%%", 100 * worst->shortfall) : xstrdup(""));
}

void add_interval_cells(struct table *table, const struct degraded_interval *interval)
{
    table_add_cell(table, "%s",
                   format_local_time(interval->start_time, TIME_FORMAT_WITH_MINUTES).text);
    if (interval->end_time == 0)
        table_add_cell(table, "ongoing");
    else
        table_add_cell(table, "%s",
                       format_local_time(interval->end_time, TIME_FORMAT_WITH_MINUTES).text);
    table_add_cell(table, "%d", interval->check_count);
    add_worst_measurement_cells(table, interval->worst);
    if (interval->has_shared_regression && interval->flag_status == FLAG_STATUS_NONE)
        table_add_cell(table, "no, peers slowed too");
    else
        table_add_owned_cell(table, format_flag_status(interval->flag_status, interval->cause_id));
    table_add_cell(table, "%u", interval->job_id);
}
