/* Validates the directives of a slurm.conf. */
#include <string.h>

#include "common/suggestion.h"
#include "policy/config/directives.h"

/* Receives parsed values, which validation then discards. */
struct parsed_values {
    struct settings settings;
    struct threshold threshold;
};

static void add_unknown_name_error(struct slurm_conf *conf, const struct directive *directive,
                                   const char *kind, const char *name, const struct strings *known)
{
    AUTO_FREE char *message = format_unknown_name(kind, name, known);
    slurm_conf_add_error(conf, directive->location, "%s", message);
}

[[nodiscard]] static bool parse_key_value(const struct directive_key *key, const char *text,
                                          struct parsed_values *values, struct error *error)
{
    bool is_setting = key->role == KEY_ROLE_SETTING || key->role == KEY_ROLE_LIST;
    char *target = is_setting ? (char *)&values->settings : (char *)&values->threshold;
    return key->type->parse(text, target + key->offset, error);
}

static void validate_pair(struct slurm_conf *conf, const struct directive *directive,
                          const struct key_value *pair, struct parsed_values *values)
{
    const struct directive_key *key = find_directive_key(pair->key);
    const struct metric *metric = key ? nullptr : find_metric_by_threshold_key(pair->key);
    if (!key && !metric) {
        CLEANUP(strings_free) struct strings known = list_directive_key_names();
        add_unknown_name_error(conf, directive, "key", pair->key, &known);
        return;
    }
    const char *name = key ? key->name : metric->threshold_key;
    struct error error;
    bool is_valid =
        key ? parse_key_value(key, pair->value, values, &error)
            : parse_metric_value(metric, pair->value, &values->threshold.min_value, &error);
    bool is_repeatable = key && key->role == KEY_ROLE_LIST;
    if (is_valid && !is_repeatable && directive_find_value(directive, name) != pair->value)
        is_valid = error_set(&error, "this key is on the line twice; give it a line of its own");
    if (!is_valid)
        slurm_conf_add_error(conf, directive->location, "%s=%s: %s", name, pair->value,
                             error.message);
}

static void validate_partition_names(struct slurm_conf *conf, const struct directive *directive)
{
    CLEANUP(strings_free)
    struct strings names = strings_split(directive_get_partition_list(directive), ",");
    for (int i = 0; i < names.count; i++)
        if (!strings_contain(&conf->partitions, names.items[i]))
            add_unknown_name_error(conf, directive, "partition", names.items[i], &conf->partitions);
}

[[nodiscard]] static bool validate_node_count_use(const struct directive *directive,
                                                  struct error *error)
{
    for (int i = 0; i < directive->pair_count; i++) {
        const struct directive_key *key = find_directive_key(directive->pairs[i].key);
        if (key && key->forbids_node_count && directive_has_key(directive, "NodeCount"))
            return error_set(error, "NodeCount cannot restrict %s; move it to another line",
                             key->name);
    }
    return true;
}

/* `test` is the directive's Test, if it has one. */
[[nodiscard]] static bool validate_threshold_keys(const struct directive *directive, enum test test,
                                                  struct error *error)
{
    const struct metric *actual_metric = directive_find_metric(directive);
    const struct metric *expected_metric = get_test(test)->metric;
    if (!directive_has_key(directive, "Test") || !actual_metric)
        return error_set(error, "a threshold needs both Test and %s",
                         (actual_metric ? actual_metric : expected_metric)->threshold_key);
    for (int i = 0; i < directive->pair_count; i++) {
        const struct metric *metric = find_metric_by_threshold_key(directive->pairs[i].key);
        if (metric && strcmp(metric->threshold_key, expected_metric->threshold_key) != 0)
            return error_set(error, "Test=%s takes %s, not %s", get_test(test)->name,
                             expected_metric->threshold_key, metric->threshold_key);
    }
    if (directive_has_settings(directive) &&
        (directive_has_key(directive, "GpuModel") || directive_has_key(directive, "GpusPerNode")))
        return error_set(error, "GpuModel and GpusPerNode apply to thresholds only; move the "
                                "settings to another line");
    return true;
}

/* Checks the rules that involve several keys of `directive`. */
[[nodiscard]] static bool validate_key_combination(const struct directive *directive,
                                                   enum test test, struct error *error)
{
    if (!validate_node_count_use(directive, error))
        return false;
    if (directive_has_role(directive, KEY_ROLE_THRESHOLD) || directive_find_metric(directive))
        return validate_threshold_keys(directive, test, error);
    return directive_has_settings(directive) || error_set(error, "the line sets nothing");
}

static void validate_directive(struct slurm_conf *conf, const struct directive *directive)
{
    int previous_error_count = conf->errors.count;
    struct parsed_values values = {};
    for (int i = 0; i < directive->pair_count; i++)
        validate_pair(conf, directive, &directive->pairs[i], &values);
    settings_free(&values.settings);
    validate_partition_names(conf, directive);

    /* After another error, a missing key is probably only its consequence. */
    if (conf->errors.count > previous_error_count || directive->has_syntax_error)
        return;
    struct error error;
    if (directive->pair_count > 0 &&
        !validate_key_combination(directive, values.threshold.test, &error))
        slurm_conf_add_error(conf, directive->location, "%s", error.message);
}

void config_load(struct slurm_conf *conf, const char *path)
{
    slurm_conf_read(conf, path);
    for (int i = 0; i < conf->directive_count && conf->errors.count < SLURM_CONF_MAX_ERROR_COUNT;
         i++)
        validate_directive(conf, &conf->directives[i]);
}
