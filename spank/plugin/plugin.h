/* The parts of nccl_check.so, which hooks.c calls. Slurm loads the plugin into its own processes,
 * so it never ends its host, links no Jansson, and calls no allocator that aborts. `spank` is
 * always the handle that Slurm has passed to the current hook. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include <slurm/spank.h>

#include "policy/config/job_options.h"

/* options.c, in srun, sbatch, salloc and slurmstepd. */

/* Registers the --nccl-check options. A command rejects an invalid value; slurmstepd does not. */
void register_options(spank_t spank);

/* Removes the options of an enclosing job from the environment, so that they do not apply to a
 * command inside that job. Call it before Slurm parses options. */
void unset_inherited_options(void);

/* Puts the given options, and the retest state or probe request if there is one, into the
 * environment of the job's prolog. */
void send_options_to_prolog(spank_t spank);

/* Returns the value of `option` as given to this command, or in slurmstepd to the step's command.
 * Returns null if it was not given. The plugin owns the string. */
const char *get_option_text(enum job_option option);

/* Returns true if those options request a check. */
bool is_check_requested(void);

/* step_check.c, in srun inside an allocation. */

/* Carries "STEP_ID:VERDICT" or "STEP_ID:stop" from check_step_nodes() to slurmstepd. */
#define STEP_VERDICT_VARIABLE "SLURM_NCCL_CHECK_STEP"

/* Checks the nodes of the step that srun is about to launch, and sets STEP_VERDICT_VARIABLE. If the
 * check cannot run, prints a warning and sets the verdict "unknown". */
void check_step_nodes(spank_t spank);

/* task_hooks.c, in slurmstepd. */

/* Reads the job's result, if the gate has stored one. Call it as root, before another plugin can
 * change the root directory. */
void load_job_result(spank_t spank);

/* Sets NCCL_CHECK_VERDICT in the step's environment, or unsets it if there was no check. */
void export_verdict(spank_t spank);

/* Runs in the process that has been forked for a task. Ends that process if the job or step has
 * been stopped. Otherwise updates its environment, and prints the result or a probe's report. */
void prepare_task(spank_t spank);

/* If the task that has just exited failed, records that for the epilog. */
void handle_task_exit(spank_t spank);

/* job_environment.c, in slurmstepd. */

/* Rewrites a batch script's SLURM_* variables to describe `remaining_nodes`, which has the format
 * given in struct job_result. Changes nothing if that is malformed. */
void update_job_environment(spank_t spank, const char *remaining_nodes);

/* location.c */

/* Like get_sibling_path(), relative to the directory of the plugin. */
const char *get_path_from_plugin(const char *name, char *path);
