/* Submits nccl-check's own jobs: retest jobs, and the jobs of scan, calibrate, recheck and doctor.
 * They go through sbatch and srun as JobUser, so that the site's policy applies to them as to any
 * other job, and so that a rejection has Slurm's own error message. */
#pragma once

#include "common/subprocess.h"
#include "policy/action/retest.h"
#include "policy/config/directives.h"
#include "spank/client/job.h"
#include "spank/client/preemption.h"

/* A retest job has the suspect and its peers. */
enum { RETEST_NODE_COUNT = 1 + RETEST_PEER_COUNT };

/* An exclusive job with one task on each node. It borrows all that the caller sets. */
struct own_job {
    const struct settings *settings;
    const char *name, *partition;
    const node_info_t *template_node;     /* each node must have the same GPU GRES as this one */
    const struct strings *required_nodes; /* may be empty */
    int extra_node_count;                 /* chosen by Slurm; must be 0 under a preemption guard */
    const struct strings *excluded_nodes; /* may be null */
    const char *reservation;              /* may be null */
    int begin_delay_seconds;              /* from now until the job is eligible */
    int wait_seconds;                     /* from now until the job must have started */
    bool is_background;                   /* it has the lowest priority, and not the highest */
    char *environment_assignment;         /* NAME=VALUE for the gate; may be null */

    /* Set by prepare_own_job(), and freed by own_job_free(). */
    struct user_credentials owner;
    int time_limit_minutes;
    bool is_root_disabled; /* the owner is root, and the partition has DisableRootJobs */
    struct preemption_guard guard;
};

/* Sets the owner and time limit of `job`, and creates a preemption guard if its partition in
 * `table` can preempt. Fails if JobUser does not exist, or if preemption cannot be prevented. Even
 * after a failure, the caller must call end_preemption_guard() and own_job_free(). */
[[nodiscard]] bool prepare_own_job(const struct node_table *table, struct own_job *job,
                                   struct error *error);

/* Ends the reservation of the preemption guard of `job`, if it has one. Call it when the job has
 * ended or cannot start. Logs a failure. */
void end_preemption_guard(const struct own_job *job);

/* Frees what prepare_own_job() has allocated in `job`. */
void own_job_free(struct own_job *job);

/* Returns the job time limit that a check with `settings` needs, regardless of any MaxTime. */
int compute_time_limit_minutes(const struct settings *settings);

/* Overwrites `owner` with the JobUser of `settings`, or root if none is set. The caller frees it
 * with user_credentials_free(), even after a failure. Fails if the user does not exist here. */
[[nodiscard]] bool find_job_owner(const struct settings *settings, struct user_credentials *owner,
                                  struct error *error);

/* Runs `command`, "sbatch" or "srun", as the owner of the prepared `job`, with the job's options
 * and then `extra_arguments`. Uses only `poll` and `context` of `subprocess`. Sets `result` and
 * fails as run_subprocess() does. */
[[nodiscard]] bool run_own_job_command(const struct own_job *job, const char *command,
                                       const struct strings *extra_arguments,
                                       struct subprocess subprocess,
                                       struct subprocess_result *result, struct error *error);

/* Returns the distinct error messages in `stderr_text`, the standard error of the command of `job`,
 * as one line; all its lines if none is an error message. The caller frees the result. */
NEVER_NULL char *extract_slurm_errors(const struct own_job *job, const char *stderr_text);

/* Gives the highest priority to `job`, whose state is `info`, if it is pending and not held. Only
 * root may do that, so JobUser cannot request it at submission. Logs a failure. */
void raise_job_priority(const struct own_job *job, const job_info_t *info);

/* Submits the prepared `job` as a batch job with an empty script, and loads it into `record`, which
 * the caller frees. Fails with Slurm's reason if Slurm rejects the job. Also fails, and cancels the
 * job, if it cannot be loaded or if verify_job_policy() fails with `table`. */
[[nodiscard]] bool submit_own_job(const struct node_table *table, const struct own_job *job,
                                  struct job_record *record, struct error *error);
