/* Builds the time series of a history. */
#include "cli/history/time_series.h"

#include <math.h>

#include "cli/render/test_label.h"
#include "common/statistics.h"

/* Limits time and memory for a history with many job sizes. The most recently measured are kept. */
enum { MAX_SERIES_COUNT = 512 };

#define COMPARE(first, second) (((first) > (second)) - ((first) < (second)))

static bool is_per_node_series(const struct time_series *series)
{
    return is_per_node_scope(get_test_scope(series->key.test));
}

static int compare_series(const void *left, const void *right)
{
    const struct time_series *first = left, *second = right;
    const int comparisons[] = {
        COMPARE(is_per_node_series(second), is_per_node_series(first)),
        COMPARE(first->key.test, second->key.test),
        COMPARE(first->key.node_count, second->key.node_count),
        COMPARE(first->key.bytes, second->key.bytes),
        COMPARE(first->key.slurm_gpu_index, second->key.slurm_gpu_index),
    };
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (comparisons[i] != 0)
            return comparisons[i];
    return 0;
}

static void add_measurement(struct time_series_list *list, const struct measurement *measurement,
                            int entry_index)
{
    int index = 0;
    while (index < list->count &&
           !measurement_key_equals(&list->items[index].key, &measurement->key))
        index++;
    if (index == MAX_SERIES_COUNT)
        return;
    if (index == list->count)
        *PUSH(list->items, list->count) =
            (struct time_series){.key = measurement->key,
                                 .measurements = xcalloc((size_t)list->history->entry_count,
                                                         sizeof(struct measurement *))};
    list->items[index].measurements[entry_index] = measurement;
}

/* A check that flagged the node contributes its peers' value, if it has one. If no check
 * contributes, the node should have reached at least its threshold. */
static double compute_series_median(const struct time_series *series, const struct history *history)
{
    AUTO_FREE double *values = xcalloc((size_t)history->entry_count, sizeof *values);
    int value_count = 0;
    for (int i = 0; i < history->entry_count; i++) {
        const struct measurement *measurement = series->measurements[i];
        if (!measurement)
            continue;
        if (history->entries[i].flag_status == FLAG_STATUS_NONE)
            values[value_count++] = measurement->value;
        else if (measurement->peer_median > 0)
            values[value_count++] = measurement->peer_median;
    }
    if (value_count > 0)
        return compute_median(values, value_count);
    for (int i = 0; i < history->entry_count; i++)
        if (series->measurements[i])
            values[value_count++] =
                fmax(series->measurements[i]->value, series->measurements[i]->threshold);
    return compute_median(values, value_count);
}

struct time_series_list create_time_series_list(const struct history *history)
{
    struct time_series_list list = {.history = history};
    for (int entry_index = history->entry_count; entry_index-- > 0;) {
        const struct history_entry *entry = &history->entries[entry_index];
        for (int i = 0; i < entry->measurement_count; i++)
            if (entry->measurements[i].value > 0)
                add_measurement(&list, &entry->measurements[i], entry_index);
    }
    if (list.count > 1)
        qsort(list.items, (size_t)list.count, sizeof *list.items, compare_series);
    for (int i = 0; i < list.count; i++) {
        list.items[i].median = compute_series_median(&list.items[i], history);
        list.per_node_count += is_per_node_series(&list.items[i]);
    }
    return list;
}

void time_series_list_free(struct time_series_list *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i].measurements);
    free(list->items);
}

double get_series_expected_value(const struct time_series *series, int entry_index)
{
    double baseline = series->measurements[entry_index]->baseline;
    return baseline > 0 ? baseline : series->median;
}

enum severity get_series_severity(const struct time_series *series, int entry_index)
{
    const struct measurement *measurement = series->measurements[entry_index];
    if (!measurement)
        return SEVERITY_NONE;
    return classify_shortfall(measurement->value, get_series_expected_value(series, entry_index),
                              measurement->threshold);
}

char *format_series_name(const struct measurement_key *key)
{
    AUTO_FREE char *gpu_label = xformat("%d", key->slurm_gpu_index);
    char *name = format_test_label(key->test, gpu_label);
    if (!is_per_node_scope(get_test_scope(key->test)))
        xappend(&name, " on %d node%s", key->node_count, get_plural_suffix(key->node_count));
    return name;
}
