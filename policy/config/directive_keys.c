/* The table of directive keys, and the value types that its rows refer to. */
#include "policy/config/directive_keys.h"

#include <stdio.h>
#include <string.h>

#include "policy/config/env_file.h"

static constexpr double MIN_TOLERANCE = 0.01;
static constexpr double MAX_TOLERANCE = 0.99;
static constexpr double MIN_TIMEOUT_SECONDS = 5;
static constexpr double MAX_TIMEOUT_SECONDS = 3600;

/* Stores only whether the directive names partitions. directive.c reads the names from the text. */
static bool parse_partitions(const char *text, void *member, struct error *error)
{
    *(bool *)member = strcasecmp(text, "DEFAULT") != 0;
    return text[strspn(text, ",")] || error_set(error, "give a partition's name");
}

static const struct value_type partitions_type = {parse_partitions};

static bool parse_range_member(const char *text, void *member, struct error *error)
{
    return parse_range(text, member, error);
}

static const struct value_type range_type = {parse_range_member};

static bool parse_test_member(const char *text, void *member, struct error *error)
{
    return parse_test(text, member, error);
}

static const struct value_type test_type = {parse_test_member};

static bool parse_size_member(const char *text, void *member, struct error *error)
{
    return parse_size(text, member, error);
}

static const struct value_type size_type = {parse_size_member};

static bool parse_gpu_model(const char *text, void *member, struct error *error)
{
    if (!*text || strlen(text) >= GPU_MODEL_BUFFER_SIZE || strpbrk(text, ",*"))
        return error_set(
            error, "give one model, as words from the name that nvidia-smi prints, such as H100");
    snprintf(member, GPU_MODEL_BUFFER_SIZE, "%s", text);
    return true;
}

static const struct value_type gpu_model_type = {parse_gpu_model};

static bool parse_level_member(const char *text, void *member, struct error *error)
{
    return parse_level(text, member, error);
}

static char *format_level(const void *member)
{
    return xstrdup(level_names[*(const enum level *)member]);
}

static const struct value_type level_type = {parse_level_member, format_level, FIELD_STRING};

static bool parse_epilog_mode(const char *text, void *member, struct error *error)
{
    int mode = find_name(epilog_mode_names, text);
    if (mode < 0)
        return error_set(error, "give off, failed or always");
    *(enum epilog_mode *)member = (enum epilog_mode)mode;
    return true;
}

static char *format_epilog_mode(const void *member)
{
    return xstrdup(epilog_mode_names[*(const enum epilog_mode *)member]);
}

static const struct value_type epilog_type = {parse_epilog_mode, format_epilog_mode, FIELD_STRING};

static bool parse_action_mode(const char *text, void *member, struct error *error)
{
    int mode = find_name(action_mode_names, text);
    if (mode < 0)
        return error_set(error, "give drain or report");
    *(enum action_mode *)member = (enum action_mode)mode;
    return true;
}

static char *format_action_mode(const void *member)
{
    return xstrdup(action_mode_names[*(const enum action_mode *)member]);
}

static const struct value_type action_type = {parse_action_mode, format_action_mode, FIELD_STRING};

static bool parse_boolean(const char *text, void *member, struct error *error)
{
    static const char *const true_names[] = {"yes", "true", "1", nullptr};
    static const char *const false_names[] = {"no", "false", "0", nullptr};
    bool is_true = find_name(true_names, text) >= 0;
    if (!is_true && find_name(false_names, text) < 0)
        return error_set(error, "give yes or no");
    *(bool *)member = is_true;
    return true;
}

static char *format_boolean(const void *member)
{
    return xstrdup(*(const bool *)member ? "yes" : "no");
}

static const struct value_type boolean_type = {parse_boolean, format_boolean, FIELD_BOOL};

static bool parse_tolerance(const char *text, void *member, struct error *error)
{
    double fraction;
    if (!parse_percent(text, &fraction, error) || fraction < MIN_TOLERANCE ||
        fraction > MAX_TOLERANCE)
        return error_set(error, "give a percentage from 1%% to 99%%");
    *(double *)member = fraction;
    return true;
}

static char *format_percent(const void *member)
{
    return xformat("%g%%", *(const double *)member * 100);
}

static const struct value_type tolerance_type = {parse_tolerance, format_percent, FIELD_DOUBLE};

static bool parse_duration(const char *text, void *member, struct error *error)
{
    return parse_seconds(text, member, error);
}

static bool parse_timeout(const char *text, void *member, struct error *error)
{
    double seconds;
    if (!parse_seconds(text, &seconds, error) || seconds < MIN_TIMEOUT_SECONDS ||
        seconds > MAX_TIMEOUT_SECONDS)
        return error_set(error, "give a time from 5 seconds to an hour, such as 90 or 2m");
    *(double *)member = seconds;
    return true;
}

static char *format_duration(const void *member)
{
    return xformat("%gs", *(const double *)member);
}

static const struct value_type duration_type = {parse_duration, format_duration, FIELD_DOUBLE};
static const struct value_type timeout_type = {parse_timeout, format_duration, FIELD_DOUBLE};

static bool parse_drain_limit(const char *text, void *member, struct error *error)
{
    struct drain_limit limit = {};
    bool is_valid = strchr(text, '%') ? parse_percent(text, &limit.fraction, error)
                                      : parse_count(text, &limit.count, error);
    if (!is_valid)
        return error_set(error, "give a number of nodes, or a percentage such as 10%%");
    *(struct drain_limit *)member = limit;
    return true;
}

static char *format_drain_limit(const void *member)
{
    const struct drain_limit *limit = member;
    return limit->fraction > 0 ? format_percent(&limit->fraction) : xformat("%d", limit->count);
}

static const struct value_type drain_limit_type = {parse_drain_limit, format_drain_limit,
                                                   FIELD_STRING};

[[nodiscard]] static bool validate_absolute_path(const char *text, struct error *error)
{
    return *text == '/' || error_set(error, "give an absolute path");
}

static bool parse_path(const char *text, void *member, struct error *error)
{
    if (!validate_absolute_path(text, error))
        return false;
    replace_text(member, text);
    return true;
}

static bool parse_program(const char *text, void *member, struct error *error)
{
    if (strchr(text, ' '))
        return error_set(error, "give a program's absolute path, with no arguments");
    return parse_path(text, member, error);
}

static bool parse_name(const char *text, void *member, struct error *error)
{
    if (!*text || strpbrk(text, ", \t"))
        return error_set(error, "give one name");
    replace_text(member, text);
    return true;
}

static char *format_string(const void *member)
{
    const char *text = *(char *const *)member;
    return text ? xstrdup(text) : nullptr;
}

static void free_string(void *member)
{
    free(STEAL(*(char **)member));
}

static const struct value_type path_type = {parse_path, format_string, FIELD_STRING, free_string};
static const struct value_type name_type = {parse_name, format_string, FIELD_STRING, free_string};
static const struct value_type program_type = {parse_program, format_string, FIELD_STRING,
                                               free_string};

static bool append_assignment(const char *text, void *member, struct error *error)
{
    if (!is_variable_assignment(text))
        return error_set(error, "give NAME=VALUE");
    strings_add(member, xstrdup(text));
    return true;
}

static bool append_path(const char *text, void *member, struct error *error)
{
    if (!validate_absolute_path(text, error))
        return false;
    strings_add(member, xstrdup(text));
    return true;
}

static void free_list(void *member)
{
    strings_free(member);
}

static const struct value_type assignment_list_type = {append_assignment, .free = free_list};
static const struct value_type path_list_type = {append_path, .free = free_list};

/* Each expands to the columns `type`, `offset` and `role`. */
#define SCOPE(type, member) &(type), offsetof(struct threshold, member), KEY_ROLE_SCOPE
#define THRESHOLD(type, member) &(type), offsetof(struct threshold, member), KEY_ROLE_THRESHOLD
#define SETTING(type, member) &(type), offsetof(struct settings, member), KEY_ROLE_SETTING
#define LIST(type, member) &(type), offsetof(struct settings, member), KEY_ROLE_LIST

const struct directive_key directive_keys[] = {
    {"PartitionName", SCOPE(partitions_type, is_partition_specific)},
    {"NodeCount", SCOPE(range_type, node_count)},

    {"Test", THRESHOLD(test_type, test)},
    {"Size", THRESHOLD(size_type, bytes)},
    {"GpusPerNode", THRESHOLD(range_type, gpus_per_node)},
    {"GpuModel", THRESHOLD(gpu_model_type, gpu_model)},

    /* name, SETTING(type, member), output_line, json_key, default_text */
    {"Prolog", SETTING(level_type, prolog_level), 0, "prolog", "off"},
    {"Epilog", SETTING(epilog_type, epilog_mode), 0, "epilog", "off"},
    /* The default depends on the thresholds: see config_resolve_settings(). */
    {"Action", SETTING(action_type, action), 0, "action"},
    {"AllowOff", SETTING(boolean_type, allow_off), 0, "allow_off", "no"},
    {"Baseline", SETTING(boolean_type, uses_baselines), 0, "baseline", "yes"},
    {"Tolerance", SETTING(tolerance_type, tolerance), 1, "tolerance", "15%"},
    {"Timeout", SETTING(timeout_type, timeout_seconds), 1, "timeout", "60"},
    {"MaxDrain", SETTING(drain_limit_type, max_drain), 1, "max_drain", "10%"},
    {"MaxAge", SETTING(duration_type, max_age_seconds), 1, "max_age", "0"},
    {"StateDir", SETTING(path_type, state_dir), 2, "state_dir", DEFAULT_STATE_DIR},
    {"MetricsDir", SETTING(path_type, metrics_dir), 3, "metrics_dir"},
    {"OnDrain", SETTING(program_type, on_drain_program), 4, "on_drain"},
    /* A job of one size submits a retest job of another size, and both must agree on these. */
    {"JobAccount", SETTING(name_type, job_account), 5, "job_account", .forbids_node_count = true},
    {"JobQOS", SETTING(name_type, job_qos), 5, "job_qos", .forbids_node_count = true},
    {"JobUser", SETTING(name_type, job_user), 5, "job_user", .forbids_node_count = true},
    {"SlurmComments", SETTING(boolean_type, writes_comments), 2, "slurm_comments", "yes"},

    {"Env", LIST(assignment_list_type, environment)},
    {"EnvFile", LIST(path_list_type, environment)},
    {},
};

const struct directive_key *find_directive_key(const char *name)
{
    for (const struct directive_key *key = directive_keys; key->name; key++)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return nullptr;
}

struct strings list_directive_key_names(void)
{
    struct strings names = {};
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const char *name = get_test(test)->metric->threshold_key;
        if (!strings_contain(&names, name))
            strings_add(&names, xstrdup(name));
    }
    for (const struct directive_key *key = directive_keys; key->name; key++)
        strings_add(&names, xstrdup(key->name));
    return names;
}

void settings_free(struct settings *settings)
{
    for (const struct directive_key *key = directive_keys; key->name; key++)
        if (key->type->free)
            key->type->free((char *)settings + key->offset);
    threshold_list_free(&settings->thresholds);
}
