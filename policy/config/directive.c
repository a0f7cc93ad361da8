/* Queries on a single #NcclCheck directive. */
#include "policy/config/directive.h"

#include <string.h>

const char *directive_find_value(const struct directive *directive, const char *key)
{
    for (int i = 0; i < directive->pair_count; i++)
        if (strcasecmp(directive->pairs[i].key, key) == 0)
            return directive->pairs[i].value;
    return nullptr;
}

bool directive_has_key(const struct directive *directive, const char *key)
{
    return directive_find_value(directive, key) != nullptr;
}

bool directive_has_role(const struct directive *directive, enum key_role role)
{
    for (int i = 0; i < directive->pair_count; i++) {
        const struct directive_key *key = find_directive_key(directive->pairs[i].key);
        if (key && key->role == role)
            return true;
    }
    return false;
}

bool directive_has_settings(const struct directive *directive)
{
    return directive_has_role(directive, KEY_ROLE_SETTING) ||
           directive_has_role(directive, KEY_ROLE_LIST);
}

const struct metric *directive_find_metric(const struct directive *directive)
{
    const struct metric *metric = nullptr;
    for (int i = 0; !metric && i < directive->pair_count; i++)
        metric = find_metric_by_threshold_key(directive->pairs[i].key);
    return metric;
}

const char *directive_get_partition_list(const struct directive *directive)
{
    const char *names = directive_find_value(directive, "PartitionName");
    return names && strcasecmp(names, "DEFAULT") != 0 ? names : "";
}

bool directive_applies_to_partition(const struct directive *directive, const char *partition)
{
    const char *names = directive_get_partition_list(directive);
    if (!names[strspn(names, ",")])
        return true;
    for (size_t length; *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        if (strncmp(names, partition, length) == 0 && !partition[length])
            return true;
    }
    return false;
}

bool directive_has_node_count_settings(const struct directive *directive, const char *partition)
{
    return directive_has_key(directive, "NodeCount") &&
           directive_applies_to_partition(directive, partition) &&
           directive_has_settings(directive);
}

void directive_apply_role(const struct directive *directive, enum key_role role, void *target)
{
    for (int i = 0; i < directive->pair_count; i++) {
        const struct directive_key *key = find_directive_key(directive->pairs[i].key);
        struct error ignored; /* config_load() has reported it */
        if (key && key->role == role)
            key->type->parse(directive->pairs[i].value, (char *)target + key->offset, &ignored);
    }
}

struct range directive_get_node_count_range(const struct directive *directive)
{
    struct threshold scope = {};
    directive_apply_role(directive, KEY_ROLE_SCOPE, &scope);
    return scope.node_count;
}

struct strings directive_get_environment(const struct directive *directive)
{
    CLEANUP(settings_free) struct settings settings = {};
    directive_apply_role(directive, KEY_ROLE_LIST, &settings);
    return STEAL(settings.environment);
}
