/* The settings that the #NcclCheck directives give one job. To add a setting, add a field here and
 * a row to the table in directive_keys.c. */
#pragma once

#include "common/error.h"
#include "common/string_list.h"
#include "policy/model/threshold.h"

enum action_mode { ACTION_MODE_DRAIN, ACTION_MODE_REPORT };
enum epilog_mode { EPILOG_OFF, EPILOG_FAILED, EPILOG_ALWAYS };

/* Each list is indexed by its enum, and ends with null. */
extern const char *const action_mode_names[];
extern const char *const epilog_mode_names[];

/* The value of MaxDrain. */
struct drain_limit {
    int count;
    double fraction; /* of the partition's nodes; 0 if `count` applies */
};

struct settings {
    enum level prolog_level;
    enum epilog_mode epilog_mode;
    enum action_mode action;
    bool allow_off;
    bool uses_baselines;
    double tolerance; /* a fraction */
    double timeout_seconds;
    struct drain_limit max_drain;
    double max_age_seconds;
    char *state_dir;
    char *metrics_dir;      /* null if not set */
    char *on_drain_program; /* null if not set */
    /* For the jobs that nccl-check submits. Null selects Slurm's default account and QOS, and root.
     */
    char *job_account, *job_qos, *job_user;
    bool writes_comments; /* SlurmComments */
    /* NAME=VALUE for an Env and an absolute path for an EnvFile, in the order that they apply. */
    struct strings environment;
    struct threshold_list thresholds;
};

/* Frees the strings and lists of `settings`, and leaves them empty. Other fields keep their values.
 * Defined in directive_keys.c, whose table lists them.
 */
void settings_free(struct settings *settings);

/* Returns how many nodes of a partition with `partition_node_count` nodes may be drained or
 * quarantined at one time. A percentage above 0 allows at least one node. */
int settings_get_max_drain_count(const struct settings *settings, int partition_node_count);

/* Checks that root may run the OnDrain program at `path` on this machine: it must be an executable
 * file that root owns and no one else can write. On failure `error` has the cause without the path.
 */
[[nodiscard]] bool validate_on_drain_program(const char *path, struct error *error);
