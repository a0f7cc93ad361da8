/* Resolves the directives into the settings of one job. */
#include <string.h>

#include "policy/config/directives.h"

/* A directive's specificity is the number of its conditions: PartitionName and NodeCount. */
enum { MAX_SPECIFICITY = 2 };

static void apply_defaults(struct settings *settings)
{
    for (const struct directive_key *key = directive_keys; key->name; key++) {
        struct error ignored; /* a unit test parses every default */
        if (key->default_text)
            key->type->parse(key->default_text, (char *)settings + key->offset, &ignored);
    }
}

/* Adds the threshold of `directive`, if it has the threshold key of its test. An invalid value
 * counts as 0, which is no minimum. */
static void add_threshold(struct threshold_list *thresholds, const struct directive *directive)
{
    if (!directive_find_metric(directive))
        return;
    struct threshold threshold = {};
    directive_apply_role(directive, KEY_ROLE_SCOPE, &threshold);
    directive_apply_role(directive, KEY_ROLE_THRESHOLD, &threshold);
    const struct metric *metric = get_test(threshold.test)->metric;
    if (!directive_has_key(directive, metric->threshold_key))
        return;
    for (int i = 0; i < directive->pair_count; i++) {
        const struct key_value *pair = &directive->pairs[i];
        struct error ignored; /* config_load() has reported it */
        double value;
        if (strcasecmp(pair->key, metric->threshold_key) == 0 &&
            parse_metric_value(metric, pair->value, &value, &ignored))
            threshold.min_value = value;
    }
    threshold_list_add(thresholds, &threshold);
}

static bool has_positive_threshold(const struct threshold_list *thresholds)
{
    for (int i = 0; i < thresholds->count; i++)
        if (thresholds->items[i].min_value > 0)
            return true;
    return false;
}

/* Applies the settings of `directive` if it has `specificity` and its NodeCount has `node_count`.
 */
static void apply_settings(struct settings *settings, const struct directive *directive,
                           int node_count, int specificity)
{
    struct threshold scope = {};
    directive_apply_role(directive, KEY_ROLE_SCOPE, &scope);
    bool has_node_count = scope.node_count.low != 0;
    if (scope.is_partition_specific + has_node_count != specificity ||
        (has_node_count && !is_in_range(scope.node_count, node_count)))
        return;
    directive_apply_role(directive, KEY_ROLE_SETTING, settings);
    directive_apply_role(directive, KEY_ROLE_LIST, settings);
}

struct settings config_resolve_settings(const struct slurm_conf *conf, const char *partition,
                                        int node_count)
{
    struct settings settings = {};
    apply_defaults(&settings);
    for (int i = 0; i < conf->directive_count; i++)
        if (directive_applies_to_partition(&conf->directives[i], partition))
            add_threshold(&settings.thresholds, &conf->directives[i]);
    settings.action =
        has_positive_threshold(&settings.thresholds) ? ACTION_MODE_DRAIN : ACTION_MODE_REPORT;

    /* A more specific directive overrides a less specific one, and then a later an earlier one. */
    for (int specificity = 0; specificity <= MAX_SPECIFICITY; specificity++)
        for (int i = 0; i < conf->directive_count; i++)
            if (directive_applies_to_partition(&conf->directives[i], partition))
                apply_settings(&settings, &conf->directives[i], node_count, specificity);
    return settings;
}

bool is_partition_checked(const struct slurm_conf *conf, const char *partition)
{
    CLEANUP(settings_free) struct settings settings = config_resolve_settings(conf, partition, 1);
    return settings.thresholds.count > 0 || settings.prolog_level != LEVEL_OFF;
}
