/* The messages between a runner and its parent, which is the gate or `nccl-check run`.
 *
 *     parent -> runner    runner_config, at once, so that the workers can start
 *     parent -> runner    start_message, when the PMIx server is ready
 *     leader -> parent    struct report (policy/report/report.h)
 *
 * In a sweep the leader first sends a sweep_header. If all workers have started, one sweep_result
 * for each step follows instead of the report, up to the first that has failed. The other runners
 * send nothing. */
#pragma once

#include "runner/protocol/check_parameters.h"
#include "runner/protocol/trial_result.h"

enum runner_parent { RUNNER_PARENT_GATE, RUNNER_PARENT_STEP };

struct runner_config {
    char *node_name;
    struct strings gpu_indexes; /* as in struct worker_config */
    struct strings environment; /* as in struct worker_config */
    double timeout;             /* seconds for all rounds, from the start of the check */
    double elapsed_seconds;     /* since the start of the check */
    uint32_t job_id;
    char *state_dir;     /* has the node's history; null to use none */
    bool uses_baselines; /* from that history; the node's prior results are always used */
    bool is_sweep;       /* no rail test will run, so the workers may use any NVLink */
    /* The runner is part of a job step. No gate will kill it, so it must exit by itself. */
    bool is_in_step;
};

extern const struct schema runner_config_schema;

/* Returns the configuration of the runner that `parent` starts on `node_name`, with copies of
 * `gpu_indexes` and `environment`. It has the Timeout of `settings` and no elapsed time, which the
 * caller may change. Only a gate's runner reads the history. The caller sets `job_id` and
 * `is_sweep`, and frees the result with runner_config_free(). */
struct runner_config create_runner_config(enum runner_parent parent,
                                          const struct settings *settings, const char *node_name,
                                          const struct strings *gpu_indexes,
                                          const struct strings *environment);

/* Frees all that `config` owns, and zeroes it. */
void runner_config_free(struct runner_config *config);

struct start_message {
    /* NAME=VALUE settings that locate the PMIx server; empty if the runner has inherited them. */
    struct strings pmix_variables;
    struct check_parameters *parameters; /* only the leader needs them; null for the others */
    /* Until the leader's rounds must end, which may be before the `timeout` of the runner_config;
     * 0 if that applies. */
    double remaining_seconds;
};

extern const struct schema start_message_schema;

/* The GPU of one rank of a sweep. */
struct sweep_device {
    char *node_name;
    int gpu_index; /* Slurm's index */
    char *uuid;    /* "" if unknown */
    char *gpu_model;
};

struct sweep_header {
    bool have_all_workers_started; /* if not, a check diagnoses why, and its report follows */
    int node_count;
    struct sweep_device *devices; /* by rank */
    int device_count;
};

extern const struct schema sweep_header_schema;

/* Frees all that `header` owns, and zeroes it. */
void sweep_header_free(struct sweep_header *header);

struct sweep_result {
    /* Merged over all ranks. It has a sweep_measurement if its outcome is OUTCOME_OK. */
    struct trial_result trial;
    char *node_name; /* the node that reported the outcome */
};

extern const struct schema sweep_result_schema;

/* Frees all that `result` owns, and zeroes it. */
void sweep_result_free(struct sweep_result *result);
