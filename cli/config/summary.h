/* The result of `nccl-check config`: what applies to each partition. */
#pragma once

#include "policy/config/directives.h"

/* The settings of a range of job sizes, which differ from the partition's general ones. */
struct settings_override {
    struct range node_count;
    struct settings settings;
};

/* Job sizes for which a test that every check runs has no threshold. */
struct missing_threshold {
    enum test test;
    struct range node_count; /* zeroed: all sizes at which the test runs */
};

struct partition_summary {
    char *name;
    struct settings settings; /* from the directives without a NodeCount; thresholds are by test */
    struct settings_override *overrides; /* in ascending order of node count */
    int override_count;
    struct missing_threshold *missing_thresholds;
    int missing_threshold_count;
};

struct config_summary {
    char *path; /* of slurm.conf */
    bool is_valid;
    int directive_count;
    struct strings errors;
    struct strings warnings;
    struct partition_summary *partitions; /* none unless `is_valid` */
    int partition_count;
};

/* Describes struct config_summary as `nccl-check config --json` prints it. It cannot decode. */
extern const struct schema config_summary_schema;

/* Returns the summary of `partition` in `conf`, which must have no errors. The caller frees it with
 * partition_summary_free(). */
struct partition_summary summarize_partition(const struct slurm_conf *conf, const char *partition);

/* Frees all that `summary` owns. */
void partition_summary_free(struct partition_summary *summary);

/* Frees all that `summary` owns. */
void config_summary_free(struct config_summary *summary);

/* Returns true if `key` has KEY_ROLE_SETTING and its value in `settings` differs from that in
 * `base`. A null `base` differs in every setting. */
bool is_setting_changed(const struct directive_key *key, const struct settings *settings,
                        const struct settings *base);

/* Returns true if the Env and EnvFile entries of `settings` differ from those of `base`, or `base`
 * is null. */
bool is_environment_changed(const struct settings *settings, const struct settings *base);
