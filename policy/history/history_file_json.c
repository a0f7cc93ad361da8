/* Parses and rewrites a history file. The writer never decodes the old entries, so they keep all
 * that a later release has put into them. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "policy/history/baseline_update.h"
#include "policy/history/health_record.h"
#include "policy/history/history_file.h"

enum { DUMP_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(5) | JSON_ENCODE_ANY };

#define ENTRIES_START ",\n\"entries\":[\n"
#define ENTRY_SEPARATOR ",\n"
#define ENTRIES_END "\n]}\n"

/* Returns the items of `array` that do not match `schema`, and removes them from it. */
static json_t *extract_invalid_items(json_t *array, const struct schema *schema)
{
    json_t *invalid_items = json_array();
    AUTO_FREE void *object = xcalloc(1, schema->size);
    struct error error;
    for (size_t i = json_array_size(array); i-- > 0;) {
        if (schema_decode(schema, json_array_get(array, i), object, &error)) {
            schema_free(schema, object);
            continue;
        }
        json_array_insert(invalid_items, 0, json_array_get(array, i));
        json_array_remove(array, i);
    }
    return invalid_items;
}

static void remove_invalid_items(json_t *document)
{
    json_t *entries = json_object_get(document, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_decref(extract_invalid_items(json_object_get(json_array_get(entries, i), "figures"),
                                          &measurement_schema));
    json_decref(extract_invalid_items(entries, &history_entry_schema));
    json_decref(
        extract_invalid_items(json_object_get(document, "series"), &baseline_series_schema));
}

/* Decodes `document`, which is null if the text was not JSON, and may remove its invalid items. */
[[nodiscard]] static bool decode_document(json_t *document, struct history *history,
                                          struct error *error)
{
    if (schema_decode(&history_schema, document, history, error))
        return true;
    AUTO_FREE char *first_error = xstrdup(error->message);
    remove_invalid_items(document);
    if (schema_decode(&history_schema, document, history, error)) {
        history->skipped_item_error = STEAL(first_error);
        return true;
    }
    bool is_later_format = json_integer_value(json_object_get(document, "format")) > HISTORY_FORMAT;
    error_format(error, "%s", is_later_format ? "of a later format" : "damaged");
    error->code = is_later_format ? ENOTSUP : EBADMSG;
    return false;
}

/* Returns true if `line` is a whole entry, and not the last. */
static bool is_entry_line(const char *line)
{
    return starts_with(line, "{\"") && ends_with(line, "},");
}

/* Returns `text` without the lines of the entries that ENTRIES_RECENT does not include. */
static char *remove_old_entry_lines(const char *text)
{
    CLEANUP(strings_free) struct strings lines = strings_split(text, "\n");
    CLEANUP(strings_free) struct strings kept_lines = {};
    bool has_unresolved_flag = false;
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        bool is_flagged = i > 0 && strstr(line, "\"accused\"") != nullptr;
        bool is_recent = i + 1 >= lines.count - RECENT_ENTRY_COUNT;
        if (i == 0 || is_recent || is_flagged || has_unresolved_flag || !is_entry_line(line))
            strings_add(&kept_lines, xstrdup(line));
        has_unresolved_flag =
            is_flagged || (has_unresolved_flag && !strstr(line, "\"sound\":true"));
    }
    return strings_join(&kept_lines, "\n");
}

/* Returns a shorter text that has the entries of `selection`, or null if there is none. */
static char *select_entries(const char *text, enum entry_selection selection)
{
    const char *entries_start = selection == ENTRIES_ALL ? nullptr : strstr(text, ENTRIES_START);
    if (!entries_start)
        return nullptr;
    if (selection == ENTRIES_RECENT)
        return remove_old_entry_lines(text);
    return xformat("%.*s" ENTRIES_START ENTRIES_END, (int)(entries_start - text), text);
}

/* Parses the whole of `text`. If it has no valid health record, derives one from its entries. */
[[nodiscard]] static bool parse_all_entries(const char *text, size_t size, struct history *history,
                                            struct error *error)
{
    json_auto_t *document = json_loadb(text, size, 0, nullptr);
    if (!decode_document(document, history, error))
        return false;
    if (history->health.is_complete)
        return true;
    for (int i = 0; i < history->entry_count; i++)
        update_health_record(&history->health, &history->entries[i]);
    return true;
}

bool parse_history_file(const char *text, size_t size, enum entry_selection selection,
                        struct history *history, struct error *error)
{
    AUTO_FREE char *selected_text = select_entries(text, selection);
    json_auto_t *document = selected_text ? json_loads(selected_text, 0, nullptr) : nullptr;
    if (json_object_get(document, "health") && decode_document(document, history, error)) {
        if (history->health.is_complete)
            return true;
        history_free(history);
    }
    return parse_all_entries(text, size, history, error);
}

static char *dump_value(const json_t *value)
{
    char *text = json_dumps(value, DUMP_FLAGS);
    return text ? text : xstrdup("{}");
}

static double get_entry_time(const json_t *entries, size_t index)
{
    return json_number_value(json_object_get(json_array_get(entries, index), "time"));
}

/* Returns the index of the item of `entries` to remove first. The newer half stays complete. In the
 * older half, it is the entry whose removal leaves the smallest gap in time, so that the file
 * covers a long period. The oldest entry is removed only when all others there flag the node. */
static size_t choose_entry_to_remove(const json_t *entries)
{
    size_t chosen_index = 0;
    double smallest_gap = 0;
    for (size_t i = 1; i < json_array_size(entries) / 2; i++) {
        double gap = get_entry_time(entries, i + 1) - get_entry_time(entries, i - 1);
        if (!json_object_get(json_array_get(entries, i), "accused") &&
            (chosen_index == 0 || gap < smallest_gap)) {
            chosen_index = i;
            smallest_gap = gap;
        }
    }
    return chosen_index;
}

/* Returns the lines of the `entries` that fit into `max_bytes`, and removes the other entries. */
static char *dump_entries(json_t *entries, size_t max_bytes)
{
    CLEANUP(strings_free) struct strings lines = {};
    size_t total_bytes = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        strings_add(&lines, dump_value(json_array_get(entries, i)));
        total_bytes += strlen(lines.items[i]) + strlen(ENTRY_SEPARATOR);
    }
    while (total_bytes > max_bytes && lines.count > 0) {
        size_t index = choose_entry_to_remove(entries);
        AUTO_FREE char *removed_line = lines.items[index];
        total_bytes -= strlen(removed_line) + strlen(ENTRY_SEPARATOR);
        lines.count--;
        memmove(lines.items + index, lines.items + index + 1,
                ((size_t)lines.count - index) * sizeof *lines.items);
        json_array_remove(entries, index);
    }
    return strings_join(&lines, ENTRY_SEPARATOR);
}

/* `header` is the history without its "entries" key. */
static char *dump_file(const json_t *header, json_t *entries)
{
    AUTO_FREE char *header_text = dump_value(header);
    header_text[strlen(header_text) - 1] = '\0'; /* ENTRIES_END has the closing brace */
    size_t used_bytes = strlen(header_text) + strlen(ENTRIES_START ENTRIES_END);
    AUTO_FREE char *entry_lines =
        dump_entries(entries, used_bytes < HISTORY_MAX_BYTES ? HISTORY_MAX_BYTES - used_bytes : 0);
    return xformat("%s" ENTRIES_START "%s" ENTRIES_END, header_text, entry_lines);
}

/* Adds to `new_series_array`, the encoded series of `history`, the keys that decoding has ignored
 * in `old_item`, if that series still exists. */
static void copy_unknown_series_keys(json_t *old_item, const struct history *history,
                                     const json_t *new_series_array)
{
    struct baseline_series old_series;
    struct error error;
    if (!schema_decode(&baseline_series_schema, old_item, &old_series, &error))
        return;
    const struct baseline_series *series =
        find_baseline_series(history, &old_series.key, old_series.environment_digest);
    if (series && strcmp(series->versions, old_series.versions) == 0) {
        json_auto_t *known_keys = schema_encode(&baseline_series_schema, &old_series);
        json_t *new_item = json_array_get(new_series_array, (size_t)(series - history->series)),
               *value;
        const char *key;
        json_object_foreach (old_item, key, value)
            if (!json_object_get(known_keys, key) && !json_object_get(new_item, key))
                json_object_set(new_item, key, value);
    }
    schema_free(&baseline_series_schema, &old_series);
}

/* Gives `history`, whose entries are only in the `size` bytes of `text`, a health record. */
static void ensure_health_record(struct history *history, const char *text, size_t size)
{
    CLEANUP(history_free) struct history whole_history = {};
    struct error error;
    if (history->health.is_complete || !text ||
        !parse_all_entries(text, size, &whole_history, &error))
        return;
    schema_free(&health_record_schema, &history->health);
    history->health = STEAL(whole_history.health);
}

/* Updates the baselines and the health record in `document` from `entry`. `document` is the `size`
 * bytes of `text` without their entries. */
[[nodiscard]] static bool update_document(json_t *document, const char *text, size_t size,
                                          struct history_entry *entry, struct error *error)
{
    json_t *old_series_array = json_object_get(document, "series");
    json_auto_t *undecoded_series =
        extract_invalid_items(old_series_array, &baseline_series_schema);
    CLEANUP(history_free) struct history history = {};
    if (!decode_document(document, &history, error))
        return false;
    CLEANUP(gpu_id_list_free) struct gpu_id_list old_gpus = gpu_id_list_copy(&history.gpus);
    update_baselines(&history, entry);
    ensure_health_record(&history, text, size);
    update_health_record(&history.health, entry);

    json_auto_t *updated = schema_encode(&history_schema, &history);
    json_t *new_series_array = json_object_get(updated, "series");
    /* No series applies to other GPUs, whichever release has written it. */
    if (gpu_id_list_matches(&old_gpus, &history.gpus)) {
        for (size_t i = 0; i < json_array_size(old_series_array); i++)
            copy_unknown_series_keys(json_array_get(old_series_array, i), &history,
                                     new_series_array);
        json_array_extend(new_series_array, undecoded_series);
    }
    json_object_update(document, updated);
    return true;
}

bool update_history_file(const char *text, size_t size, const char *node_name,
                         const struct history_entry *entry, char **new_text, struct error *error)
{
    json_auto_t *document =
        text ? json_loadb(text, size, 0, nullptr)
             : schema_encode(&history_schema, &(struct history){.node_name = (char *)node_name});
    json_auto_t *entries = json_incref(json_object_get(document, "entries"));
    if (json_is_array(entries))
        json_object_set_new(document, "entries", json_array());
    CLEANUP(history_entry_free) struct history_entry new_entry = {};
    schema_copy(&history_entry_schema, entry, &new_entry);
    if (!update_document(document, text, size, &new_entry, error))
        return false;
    json_t *encoded_entry = schema_encode(&history_entry_schema, &new_entry);
    json_object_del(encoded_entry, "nics");
    json_array_append_new(entries, encoded_entry);
    json_object_del(document, "entries");
    *new_text = dump_file(document, entries);
    return true;
}
