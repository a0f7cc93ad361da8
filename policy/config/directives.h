/* The meaning of the #NcclCheck directives: loading and validation (validation.c), and the settings
 * that they give a job (resolution.c). */
#pragma once

#include "policy/config/directive.h"

/* Reads the slurm.conf at `path` into `conf`, which it overwrites, and validates every directive.
 * Errors are listed in `conf->errors`. The caller frees `conf` with slurm_conf_free(). */
void config_load(struct slurm_conf *conf, const char *path);

/* Returns the settings of a job with `node_count` nodes in `partition`. A `node_count` of 0 ignores
 * the settings that have a NodeCount. Invalid keys and values are skipped, and the valid ones
 * apply. The caller frees the result with settings_free(). */
struct settings config_resolve_settings(const struct slurm_conf *conf, const char *partition,
                                        int node_count);

/* Returns true if `conf` gives `partition` a threshold, or a Prolog other than `off` for a job of
 * one node. */
bool is_partition_checked(const struct slurm_conf *conf, const char *partition);
