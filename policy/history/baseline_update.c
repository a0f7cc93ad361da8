/* The rules by which a baseline follows a node's measurements. docs/history.md explains them. */
#include "policy/history/baseline_update.h"

#include <math.h>
#include <string.h>

#include "common/statistics.h"
#include "policy/analysis/baseline_limits.h"

/* A new baseline is the second highest of its values. */
enum { NEW_BASELINE_RANK = 1 };

enum {
    MIN_BASELINE_SAMPLE_COUNT = 3, /* for a first baseline */
    BATCH_SAMPLE_COUNT = 7,
    DEGRADATION_LOW_VALUE_COUNT = 2, /* consecutive low values that start a degradation */
    RESET_LOW_VALUE_COUNT = 5,       /* those that replace the baseline */
    MAX_SERIES_COUNT = 96,
};

/* A series of a per-node test counts as this much newer when one has to be removed. */
enum { PER_NODE_RETENTION_BONUS_SECONDS = 30 * 24 * 3600 };

/* As fractions of Tolerance: how far a value may be below the peer median and still match it, and
 * how far below a baseline and still meet it. */
static constexpr double PEER_MATCH_FRACTION = 0.5;
static constexpr double BASELINE_MATCH_FRACTION = 1.0 / 3;

static void value_list_free(struct value_list *list)
{
    free(list->items);
    *list = (struct value_list){};
}

/* Returns the item of `list` at `rank`, where 0 is the highest. */
static double get_ranked_value(const struct value_list *list, int rank)
{
    AUTO_FREE double *values = xmemdup(list->items, (size_t)list->count * sizeof *values);
    return select_nth_smallest(values, list->count, list->count - 1 - rank);
}

/* A slow peer can lower most of a few values, so the first baseline is their second highest. Later
 * batches raise it only to their median, or unusually high values would accumulate. */
static void add_sample(struct baseline_series *series, double value)
{
    struct value_list *samples = &series->samples;
    *PUSH(samples->items, samples->count) = value;
    if (!series->has_complete_batch && samples->count >= MIN_BASELINE_SAMPLE_COUNT)
        series->baseline = get_ranked_value(samples, NEW_BASELINE_RANK);
    else if (samples->count >= BATCH_SAMPLE_COUNT)
        series->baseline = fmax(series->baseline, get_ranked_value(samples, samples->count / 2));
    if (samples->count >= BATCH_SAMPLE_COUNT) {
        value_list_free(samples);
        series->has_complete_batch = true;
    }
}

static void clear_low_values(struct baseline_series *series)
{
    value_list_free(&series->low_values);
    if (!series->is_regression_unconfirmed)
        series->below_since_time = 0;
}

/* Starts a new baseline from the low values. */
static void reset_baseline(struct baseline_series *series)
{
    if (!series->is_regression_unconfirmed)
        series->previous_baseline = series->baseline;
    series->is_regression_unconfirmed = true;
    series->has_complete_batch = false;
    series->baseline = get_ranked_value(&series->low_values, NEW_BASELINE_RANK);
    value_list_free(&series->samples);
    series->samples = STEAL(series->low_values);
}

static void confirm_regression(struct baseline_series *series)
{
    if (series->below_since_time != 0)
        series->shared_change_time = series->below_since_time;
    series->is_regression_unconfirmed = false;
    clear_low_values(series);
}

static void restore_previous_baseline(struct baseline_series *series)
{
    series->baseline = fmax(series->previous_baseline, series->baseline);
    series->previous_baseline = 0;
    series->has_complete_batch = true;
    series->is_regression_unconfirmed = false;
    series->shared_change_time = 0;
    value_list_free(&series->samples);
}

static void add_low_value(struct baseline_series *series, double value, int64_t time)
{
    *PUSH(series->low_values.items, series->low_values.count) = value;
    if (series->low_values.count >= DEGRADATION_LOW_VALUE_COUNT && series->below_since_time == 0)
        series->below_since_time = time;
    if (series->low_values.count >= RESET_LOW_VALUE_COUNT)
        reset_baseline(series);
}

static bool meets_baseline(double value, double baseline, double tolerance)
{
    return value >= (1 - BASELINE_MATCH_FRACTION * tolerance) * baseline;
}

static void update_series(struct baseline_series *series, const struct measurement *measurement,
                          const struct history_entry *entry)
{
    double value = measurement->value, tolerance = entry->tolerance;
    bool is_below_peers =
        value < (1 - PEER_MATCH_FRACTION * tolerance) * measurement->peer_median &&
        !entry->has_shared_regression;
    series->time = entry->time;
    if (series->previous_baseline > 0 &&
        meets_baseline(value, series->previous_baseline, tolerance))
        restore_previous_baseline(series);
    if (!is_significant_drop(value, series->baseline, tolerance)) {
        clear_low_values(series);
        add_sample(series, value);
    } else if (is_below_peers) {
        value_list_free(&series->low_values);
    } else {
        add_low_value(series, value, entry->time);
    }
    if (series->is_regression_unconfirmed && measurement->peer_median > 0 && !is_below_peers)
        confirm_regression(series);
    if (!series->is_regression_unconfirmed && meets_baseline(value, series->baseline, tolerance))
        series->last_met_time = entry->time;
}

static void remove_series(struct history *history, int index)
{
    schema_free(&baseline_series_schema, &history->series[index]);
    history->series_count--;
    memmove(&history->series[index], &history->series[index + 1],
            (size_t)(history->series_count - index) * sizeof *history->series);
}

/* A collective has a series for each job size. Those must not displace the series of the per-node
 * tests, against which a node can fail. */
static double get_retention_priority(const struct baseline_series *series)
{
    return (double)series->time +
           (series->key.node_count > 0 ? 0 : PER_NODE_RETENTION_BONUS_SECONDS);
}

static int choose_series_to_remove(const struct history *history)
{
    int chosen_index = 0;
    for (int i = 1; i < history->series_count; i++)
        if (get_retention_priority(&history->series[i]) <
            get_retention_priority(&history->series[chosen_index]))
            chosen_index = i;
    return chosen_index;
}

static struct baseline_series *add_series(struct history *history,
                                          const struct measurement_key *key,
                                          const struct history_entry *entry)
{
    while (history->series_count >= MAX_SERIES_COUNT)
        remove_series(history, choose_series_to_remove(history));
    struct baseline_series *series = PUSH(history->series, history->series_count);
    *series = (struct baseline_series){
        .key = *key,
        .environment_digest = xstrdup(or_empty(entry->environment_digest)),
        .versions = format_series_versions(entry->nccl_version, entry->driver_version),
    };
    return series;
}

/* Removes all series if the GPUs have changed, and otherwise those of the entry's Env that were
 * measured with another NCCL or driver version. */
static void remove_outdated_series(struct history *history, const struct history_entry *entry)
{
    bool has_same_gpus = gpu_id_list_matches(&history->gpus, &entry->gpus);
    for (int i = history->series_count - 1; i >= 0; i--) {
        const struct baseline_series *series = &history->series[i];
        if (!has_same_gpus ||
            (strcmp(series->environment_digest, or_empty(entry->environment_digest)) == 0 &&
             have_versions_changed(series->versions, entry->nccl_version, entry->driver_version)))
            remove_series(history, i);
    }
}

/* A UUID that `entry` lacks keeps its earlier value. */
static void update_gpu_ids(struct history *history, const struct history_entry *entry)
{
    bool has_same_gpus = gpu_id_list_matches(&history->gpus, &entry->gpus);
    CLEANUP(gpu_id_list_free) struct gpu_id_list old_gpus = STEAL(history->gpus);
    for (int i = 0; i < entry->gpus.count; i++) {
        const struct gpu_id *gpu = &entry->gpus.items[i];
        if (has_same_gpus && !*or_empty(gpu->uuid))
            gpu = gpu_id_list_find(&old_gpus, gpu->slurm_index);
        gpu_id_list_add(&history->gpus, gpu->slurm_index, gpu->uuid);
    }
}

/* Completes the versions of a `series` that started while one of them was unknown. */
static void update_versions(struct baseline_series *series, const struct history_entry *entry)
{
    if (!*or_empty(entry->nccl_version) || !*or_empty(entry->driver_version))
        return;
    AUTO_FREE char *versions = format_series_versions(entry->nccl_version, entry->driver_version);
    replace_text(&series->versions, versions);
}

static void record_current_baselines(const struct history *history, struct history_entry *entry)
{
    if (!gpu_id_list_matches(&history->gpus, &entry->gpus))
        return;
    for (int i = 0; i < entry->measurement_count; i++) {
        const struct baseline_series *series =
            find_baseline_series(history, &entry->measurements[i].key, entry->environment_digest);
        if (series)
            entry->measurements[i].baseline = series->baseline;
    }
}

void update_baselines(struct history *history, struct history_entry *entry)
{
    record_current_baselines(history, entry);
    if (!entry->is_healthy || entry->is_shared || entry->flag_status != FLAG_STATUS_NONE ||
        entry->verdict == VERDICT_UNKNOWN)
        return;
    remove_outdated_series(history, entry);
    update_gpu_ids(history, entry);
    for (int i = 0; i < entry->measurement_count; i++) {
        const struct measurement *measurement = &entry->measurements[i];
        /* In a check that failed, another node may have slowed the collectives. */
        if (measurement->key.node_count > 0 && entry->verdict != VERDICT_PASS)
            continue;
        struct baseline_series *series =
            find_baseline_series(history, &measurement->key, entry->environment_digest);
        if (!series)
            series = add_series(history, &measurement->key, entry);
        update_versions(series, entry);
        update_series(series, measurement, entry);
    }
}
