/* Queries on a slurm.conf that has been read. */
#include "policy/config/slurm_conf.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/string_util.h"
#include "policy/model/values.h"

/* Slurm's defaults. */
enum {
    DEFAULT_BATCH_START_TIMEOUT_SECONDS = 10,
    DEFAULT_MESSAGE_TIMEOUT_SECONDS = 10,
    DEFAULT_CREDENTIAL_LIFETIME_SECONDS = 120,
};

void slurm_conf_free(struct slurm_conf *conf)
{
    for (int i = 0; i < conf->directive_count; i++) {
        key_values_free(conf->directives[i].pairs, conf->directives[i].pair_count);
        free(conf->directives[i].location);
    }
    free(conf->directives);
    strings_free(&conf->partitions);
    key_values_free(conf->settings, conf->setting_count);
    strings_free(&conf->node_lines);
    strings_free(&conf->errors);
    *conf = (struct slurm_conf){};
}

void slurm_conf_add_error(struct slurm_conf *conf, const char *location, const char *format, ...)
{
    if (conf->errors.count >= SLURM_CONF_MAX_ERROR_COUNT)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvformat(format, args);
    va_end(args);
    strings_add(&conf->errors, sanitize_text(xformat("%s: %s", location, message)));
}

const char *slurm_conf_get_setting(const struct slurm_conf *conf, const char *key)
{
    for (int i = conf->setting_count - 1; i >= 0; i--)
        if (strcasecmp(conf->settings[i].key, key) == 0)
            return conf->settings[i].value;
    return "";
}

/* Returns the value of `key`, or `default_value` if it is missing or not a whole number. */
static int get_integer_setting(const struct slurm_conf *conf, const char *key, int default_value)
{
    int value;
    struct error ignored;
    return parse_count(slurm_conf_get_setting(conf, key), &value, &ignored) ? value : default_value;
}

int slurm_conf_get_script_timeout(const struct slurm_conf *conf, const char *specific_key)
{
    return get_integer_setting(conf, specific_key,
                               get_integer_setting(conf, "PrologEpilogTimeout", 0));
}

int slurm_conf_get_batch_start_timeout(const struct slurm_conf *conf)
{
    int start_seconds =
        get_integer_setting(conf, "BatchStartTimeout", DEFAULT_BATCH_START_TIMEOUT_SECONDS);
    int message_seconds =
        get_integer_setting(conf, "MessageTimeout", DEFAULT_MESSAGE_TIMEOUT_SECONDS);
    return start_seconds + MIN(message_seconds, DEFAULT_MESSAGE_TIMEOUT_SECONDS);
}

int slurm_conf_get_credential_lifetime(const struct slurm_conf *conf)
{
    const char *option = strcasestr(slurm_conf_get_setting(conf, "AuthInfo"), "cred_expire=");
    return option ? (int)strtol(strchr(option, '=') + 1, nullptr, 10)
                  : DEFAULT_CREDENTIAL_LIFETIME_SECONDS;
}

bool slurm_conf_has_flag(const struct slurm_conf *conf, const char *key, const char *flag)
{
    return strcasestr(slurm_conf_get_setting(conf, key), flag) != nullptr;
}

bool slurm_conf_has_gpu_gres(const struct slurm_conf *conf)
{
    return slurm_conf_has_flag(conf, "GresTypes", "gpu");
}

void slurm_conf_visit_nodes(const struct slurm_conf *conf, const char *key,
                            void (*visit)(const char *hostlist, const char *value, void *context),
                            void *context)
{
    AUTO_FREE char *default_value = xstrdup("");
    for (int line_index = 0; line_index < conf->node_lines.count; line_index++) {
        struct key_value *pairs = nullptr;
        int pair_count = 0;
        split_key_values(conf->node_lines.items[line_index], SLURM_CONF_MAX_PAIRS_PER_LINE, &pairs,
                         &pair_count);
        const char *value = nullptr;
        for (int i = 1; i < pair_count; i++)
            if (strcasecmp(pairs[i].key, key) == 0)
                value = pairs[i].value;
        if (pair_count > 0 && strcasecmp(pairs[0].value, "DEFAULT") != 0)
            visit(pairs[0].value, value ? value : default_value, context);
        else if (value)
            replace_text(&default_value, value);
        key_values_free(pairs, pair_count);
    }
}

bool slurm_conf_validate_prolog_flags(const struct slurm_conf *conf, struct error *error)
{
    static const char *const flags_implying_alloc[] = {
        "Alloc", "Contain", "X11", "NoHold", "DeferBatch", "ForceRequeueOnFail", "RunInJob"};
    for (size_t i = 0; i < COUNT_OF(flags_implying_alloc); i++)
        if (slurm_conf_has_flag(conf, "PrologFlags", flags_implying_alloc[i]))
            return true;
    return error_set(
        error, "slurm.conf needs PrologFlags=Alloc, so that all nodes start the check together");
}

const char *slurm_conf_get_default_path(void)
{
    static const char configless_path[] = "/run/slurm/conf/slurm.conf";
    const char *environment_path = getenv("SLURM_CONF");
    if (environment_path && *environment_path)
        return environment_path;
    if (access(DEFAULT_SLURM_CONF, F_OK) != 0 && access(configless_path, F_OK) == 0)
        return configless_path;
    return DEFAULT_SLURM_CONF;
}
