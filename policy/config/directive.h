/* Queries on a single #NcclCheck directive. Keys match in any letter case. */
#pragma once

#include "policy/config/directive_keys.h"
#include "policy/config/slurm_conf.h"

/* Returns the value of the first pair of `directive` that has `key`, or null. `directive` owns it.
 */
const char *directive_find_value(const struct directive *directive, const char *key);

/* Returns true if `directive` has `key`, whether or not its value is valid. */
bool directive_has_key(const struct directive *directive, const char *key);

/* Returns true if `directive` has a key of directive_keys with `role`. */
bool directive_has_role(const struct directive *directive, enum key_role role);

/* Returns true if `directive` has a key that belongs in struct settings, other than a threshold. */
bool directive_has_settings(const struct directive *directive);

/* Returns the metric whose threshold key, such as MinBusBW, is in `directive`, or null. */
const struct metric *directive_find_metric(const struct directive *directive);

/* Returns the comma-separated partitions that `directive` names, or "" if it applies to all.
 * `directive` owns the text. */
const char *directive_get_partition_list(const struct directive *directive);

/* Returns true if `directive` applies to `partition`. Does not allocate, because every job calls it
 * for every directive. */
bool directive_applies_to_partition(const struct directive *directive, const char *partition);

/* Returns true if `directive` applies to `partition`, and has both a NodeCount and settings. */
bool directive_has_node_count_settings(const struct directive *directive, const char *partition);

/* Parses the values of the keys of `directive` that have `role`, and skips invalid ones. `target`
 * is the struct that the offsets of that role refer to: see struct directive_key. */
void directive_apply_role(const struct directive *directive, enum key_role role, void *target);

/* Returns the NodeCount of `directive`, or a zeroed range if it has no valid one. */
struct range directive_get_node_count_range(const struct directive *directive);

/* Returns the entries that `directive` adds to settings.environment. The caller frees the list. */
struct strings directive_get_environment(const struct directive *directive);
