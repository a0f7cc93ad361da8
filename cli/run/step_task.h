/* This process as one task of the job step that runs `nccl-check run`, and the runner that it
 * starts. */
#pragma once

#include "common/subprocess.h"
#include "runner/protocol/check_parameters.h"

struct job_step_task {
    struct strings node_names; /* of the step, by rank */
    int rank;
    struct strings gpu_indexes; /* Slurm's, of the step's GPUs on this node */
    /* Only in rank 0: the Gres of each node in slurm.conf, for load_job_nodes(). */
    struct strings configured_gres;
    int credential_lifetime_seconds; /* see slurm_conf_get_credential_lifetime() */
    struct settings settings;
    struct strings environment; /* of the workers, as in struct worker_config */
    struct child_process runner;
};

/* Fills `task`, which must be zeroed, from the environment and slurm.conf. Fails if the step does
 * not have PMIx and one task on each node, or if the configuration is invalid. `task->rank` is set
 * even then. The caller frees `task` in either case. */
[[nodiscard]] bool step_task_load(struct job_step_task *task, struct error *error);

/* Starts the runner of `task`. Only rank 0 needs `parameters`; the others pass null. `is_sweep`
 * must be the same on all ranks. Fails if no process can be created. */
[[nodiscard]] bool step_task_start_runner(struct job_step_task *task,
                                          struct check_parameters *parameters, bool is_sweep,
                                          struct error *error);

/* Waits for the runner of `task` to exit, and kills it at `deadline`, a clock_now() value. Fails
 * unless it has exited with status 0. */
[[nodiscard]] bool step_task_wait_for_runner(struct job_step_task *task, double deadline,
                                             struct error *error);

/* Frees all that `task` owns, but does not stop its runner. */
void step_task_free(struct job_step_task *task);
