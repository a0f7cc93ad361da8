/* The baselines and prior results that a node sends to the leader of a check. */
#pragma once

#include "policy/history/history.h"

struct summary_baseline {
    int slurm_gpu_index;      /* as in struct measurement_key */
    struct baseline baseline; /* without its rail index, which depends on the job's GPUs */
};

/* The baselines that were measured under one Env. */
struct baseline_set {
    char *environment_digest;
    char *versions; /* as in struct baseline_series */
    struct summary_baseline *baselines;
    int baseline_count;
};

/* A zeroed summary is empty. */
struct baseline_summary {
    struct gpu_id_list gpus; /* the hardware that the baselines apply to */
    struct baseline_set *sets;
    int set_count;
    struct prior_results prior;
};

/* Describes struct baseline_summary. */
extern const struct schema baseline_summary_schema;

/* Returns the prior results of `history`, and the baselines against which the node can fail: those
 * of the tests with a per-node scope. The caller frees the summary. */
struct baseline_summary summarize_baselines(const struct history *history);

/* Gives `node` a copy of the prior results of `summary`. If the job has exactly the GPUs of
 * `summary` on the node, also adds the baselines for `environment_digest`, and sets the node's
 * `has_version_changed`. */
void apply_baseline_summary(struct node *node, const struct baseline_summary *summary,
                            const char *environment_digest);

/* Frees all that `summary` owns, and zeroes it. */
void baseline_summary_free(struct baseline_summary *summary);
