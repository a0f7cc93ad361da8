/* Queries on a history, and its lists of GPUs. */
#include "policy/history/history.h"

#include <string.h>

void history_free(struct history *history)
{
    free(history->skipped_item_error);
    schema_free(&history_schema, history);
}

void history_entry_free(struct history_entry *entry)
{
    schema_free(&history_entry_schema, entry);
}

const struct history_entry *get_last_history_entry(const struct history *history)
{
    return history->entry_count > 0 ? &history->entries[history->entry_count - 1] : nullptr;
}

bool has_entry_passed_stage(const struct history_entry *entry, enum stage stage)
{
    return stage == UNKNOWN_STAGE || entry->passed_stages.count == 0
               ? entry->is_healthy
               : strings_contain(&entry->passed_stages, get_stage(stage)->name);
}

/* Returns true if one of the first `count` `items` has the test and the GPU of `key`. */
static bool has_test_and_gpu(const struct timed_measurement *items, int count,
                             const struct measurement_key *key)
{
    for (int i = 0; i < count; i++)
        if (items[i].measurement.key.test == key->test &&
            items[i].measurement.key.slurm_gpu_index == key->slurm_gpu_index)
            return true;
    return false;
}

struct timed_measurement_list collect_latest_measurements(const struct history *history)
{
    struct timed_measurement_list list = {};
    for (int entry_index = history->entry_count - 1; entry_index >= 0; entry_index--) {
        const struct history_entry *entry = &history->entries[entry_index];
        int newer_count = list.count;
        for (int i = 0; i < entry->measurement_count; i++) {
            const struct measurement *measurement = &entry->measurements[i];
            if (measurement->value > 0 &&
                !has_test_and_gpu(list.items, newer_count, &measurement->key))
                *PUSH(list.items, list.count) =
                    (struct timed_measurement){*measurement, entry->time};
        }
    }
    return list;
}

void timed_measurement_list_free(struct timed_measurement_list *list)
{
    free(list->items);
    *list = (struct timed_measurement_list){};
}

bool measurement_key_equals(const struct measurement_key *first,
                            const struct measurement_key *second)
{
    return first->slurm_gpu_index == second->slurm_gpu_index && first->test == second->test &&
           first->bytes == second->bytes && first->node_count == second->node_count;
}

struct baseline_series *find_baseline_series(const struct history *history,
                                             const struct measurement_key *key,
                                             const char *environment_digest)
{
    for (int i = 0; i < history->series_count; i++)
        if (measurement_key_equals(&history->series[i].key, key) &&
            strcmp(history->series[i].environment_digest, or_empty(environment_digest)) == 0)
            return &history->series[i];
    return nullptr;
}

char *format_series_versions(const char *nccl_version, const char *driver_version)
{
    return xformat("%s/%s", or_empty(nccl_version), or_empty(driver_version));
}

/* A value that a check could not read is no evidence of a change. */
static bool is_known_difference(const char *first, const char *second)
{
    return *or_empty(first) && *or_empty(second) && strcmp(first, second) != 0;
}

bool have_versions_changed(const char *series_versions, const char *nccl_version,
                           const char *driver_version)
{
    const char *separator = strchrnul(series_versions, '/');
    AUTO_FREE char *old_nccl_version =
        xformat("%.*s", (int)(separator - series_versions), series_versions);
    return is_known_difference(old_nccl_version, nccl_version) ||
           is_known_difference(separator + (*separator != '\0'), driver_version);
}

const struct gpu_id *gpu_id_list_find(const struct gpu_id_list *gpus, int slurm_index)
{
    for (int i = 0; i < gpus->count; i++)
        if (gpus->items[i].slurm_index == slurm_index)
            return &gpus->items[i];
    return nullptr;
}

bool gpu_id_list_matches(const struct gpu_id_list *first, const struct gpu_id_list *second)
{
    for (int i = 0; i < first->count; i++) {
        const struct gpu_id *match = gpu_id_list_find(second, first->items[i].slurm_index);
        if (!match || is_known_difference(match->uuid, first->items[i].uuid))
            return false;
    }
    return first->count == second->count;
}

void gpu_id_list_add(struct gpu_id_list *gpus, int slurm_index, const char *uuid)
{
    *PUSH(gpus->items, gpus->count) = (struct gpu_id){slurm_index, copy_nullable_text(uuid)};
}

struct gpu_id_list gpu_id_list_copy(const struct gpu_id_list *gpus)
{
    struct gpu_id_list copy = {};
    for (int i = 0; i < gpus->count; i++)
        gpu_id_list_add(&copy, gpus->items[i].slurm_index, gpus->items[i].uuid);
    return copy;
}

void gpu_id_list_free(struct gpu_id_list *gpus)
{
    for (int i = 0; i < gpus->count; i++)
        free(gpus->items[i].uuid);
    free(gpus->items);
    *gpus = (struct gpu_id_list){};
}
