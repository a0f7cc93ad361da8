/* What the leader, which is the runner on the job's first node, needs to plan and evaluate a
 * check. */
#pragma once

#include "common/string_util.h"
#include "policy/config/directives.h"
#include "runner/protocol/steps.h"

struct check_node {
    char *name;
    char *switch_name;       /* the leaf switch or block in Slurm's topology, or null */
    int installed_gpu_count; /* all GPUs of the node, of which the job may have only some */
};

/* Members without a comment are copied to the members of struct check with the same names. */
struct check_parameters {
    enum level level;
    double tolerance;
    double user_threshold;
    struct threshold_list thresholds;
    double timeout;
    double soft_timeout;
    double unshortened_timeout;
    bool is_retest_job;
    bool skip_delayed_retests;
    /* compute_digest() of the workers' Env. Only baselines measured with the same one apply. */
    struct short_string environment_digest;
    struct check_node *nodes; /* by rank; grow it with PUSH() */
    int node_count;
    struct sweep_step *sweep_steps; /* if there are any, the sweep runs instead of the check */
    int sweep_step_count;
};

extern const struct schema check_parameters_schema;

/* Returns the parameters of a check at `level` with the tolerance, thresholds and timeout of
 * `settings`. `user_threshold` is the busbw in GB/s that the job requires, or 0. The caller adds
 * the nodes, may change any member, and frees the result with check_parameters_free(). */
struct check_parameters create_check_parameters(const struct settings *settings, enum level level,
                                                double user_threshold);

/* Frees all that `parameters` owns, and zeroes it. */
void check_parameters_free(struct check_parameters *parameters);
