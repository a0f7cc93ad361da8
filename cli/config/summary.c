/* Summarizes the settings and thresholds of a partition over all job sizes. */
#include "cli/config/summary.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

bool is_setting_changed(const struct directive_key *key, const struct settings *settings,
                        const struct settings *base)
{
    if (key->role != KEY_ROLE_SETTING)
        return false;
    if (!base)
        return true;
    const void *member = get_setting_member(key, settings);
    const void *base_member = get_setting_member(key, base);
    if (key->type->json_type == FIELD_DOUBLE) /* format() rounds */
        return *(const double *)member != *(const double *)base_member;
    AUTO_FREE char *text = key->type->format(member);
    AUTO_FREE char *base_text = key->type->format(base_member);
    return strcmp(or_empty(text), or_empty(base_text)) != 0;
}

/* A directive with a NodeCount can only add entries, so the counts suffice. */
bool is_environment_changed(const struct settings *settings, const struct settings *base)
{
    return !base || settings->environment.count != base->environment.count;
}

static bool has_changed_settings(const struct settings *settings, const struct settings *base)
{
    for (const struct directive_key *key = directive_keys; key->name; key++)
        if (is_setting_changed(key, settings, base))
            return true;
    return is_environment_changed(settings, base);
}

/* Returns the largest node count to which the same directives with settings apply as to `low`. */
static int find_override_range_end(const struct slurm_conf *conf, const char *partition, int low)
{
    int high = INT_MAX;
    for (int i = 0; i < conf->directive_count; i++) {
        if (!directive_has_node_count_settings(&conf->directives[i], partition))
            continue;
        struct range range = directive_get_node_count_range(&conf->directives[i]);
        if (range.high >= low)
            high = MIN(high, range.low > low ? range.low - 1 : range.high);
    }
    return high;
}

static void add_overrides(struct partition_summary *summary, const struct slurm_conf *conf)
{
    for (struct range range = {}; range.high < INT_MAX;) {
        range.low = range.high + 1;
        range.high = find_override_range_end(conf, summary->name, range.low);
        CLEANUP(settings_free)
        struct settings settings = config_resolve_settings(conf, summary->name, range.low);
        if (has_changed_settings(&settings, &summary->settings))
            *PUSH(summary->overrides, summary->override_count) =
                (struct settings_override){range, STEAL(settings)};
    }
}

/* The sort is stable, so the thresholds of one test stay in the order of their directives. */
static void sort_thresholds_by_test(struct threshold_list *thresholds)
{
    CLEANUP(threshold_list_free) struct threshold_list unsorted = STEAL(*thresholds);
    for (enum test test = 0; test < TEST_COUNT; test++)
        for (int i = 0; i < unsorted.count; i++)
            if (unsorted.items[i].test == test)
                *PUSH(thresholds->items, thresholds->count) = unsorted.items[i];
}

/* Sets `range->high` so that either all node counts from `range->low` to it have a threshold for
 * `test`, or none has. Returns true in the first case. */
static bool find_threshold_coverage(const struct threshold_list *thresholds, enum test test,
                                    struct range *range)
{
    range->high = INT_MAX;
    for (int i = 0; i < thresholds->count; i++) {
        const struct threshold *threshold = &thresholds->items[i];
        if (threshold->test != test || threshold->min_value <= 0)
            continue;
        struct range covered_range =
            threshold->node_count.low ? threshold->node_count : (struct range){1, INT_MAX};
        if (is_in_range(covered_range, range->low)) {
            range->high = covered_range.high;
            return true;
        }
        if (covered_range.low > range->low)
            range->high = MIN(range->high, covered_range.low - 1);
    }
    return false;
}

static void add_missing_thresholds(struct partition_summary *summary, enum test test)
{
    int min_node_count = MAX(1, get_stage(get_test(test)->stage)->group_node_count);
    for (struct range range = {.high = min_node_count - 1}; range.high < INT_MAX;) {
        range.low = range.high + 1;
        if (find_threshold_coverage(&summary->settings.thresholds, test, &range))
            continue;
        bool is_every_node_count = range.low == min_node_count && range.high == INT_MAX;
        *PUSH(summary->missing_thresholds, summary->missing_threshold_count) =
            (struct missing_threshold){test, is_every_node_count ? (struct range){} : range};
    }
}

struct partition_summary summarize_partition(const struct slurm_conf *conf, const char *partition)
{
    struct partition_summary summary = {.name = xstrdup(partition),
                                        .settings = config_resolve_settings(conf, partition, 0)};
    sort_thresholds_by_test(&summary.settings.thresholds);
    add_overrides(&summary, conf);
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (get_test(test)->schedule == SCHEDULE_ALWAYS)
            add_missing_thresholds(&summary, test);
    return summary;
}

void partition_summary_free(struct partition_summary *summary)
{
    free(summary->name);
    settings_free(&summary->settings);
    for (int i = 0; i < summary->override_count; i++)
        settings_free(&summary->overrides[i].settings);
    free(summary->overrides);
    free(summary->missing_thresholds);
}

void config_summary_free(struct config_summary *summary)
{
    free(summary->path);
    strings_free(&summary->errors);
    strings_free(&summary->warnings);
    for (int i = 0; i < summary->partition_count; i++)
        partition_summary_free(&summary->partitions[i]);
    free(summary->partitions);
}
