/* Queries and updates of Slurm jobs. Each function with an `error` is one RPC, and fails if
 * slurmctld rejects it or does not respond. An update affects only the job of `info`, and no other
 * task of its array or component of its heterogeneous job. */
#pragma once

#include "common/error.h"
#include "spank/client/compat.h"

/* One job, as slurmctld last described it. A zeroed record is empty. */
struct job_record {
    job_info_msg_t *reply;
    job_info_t *info; /* points into `reply` */
};

/* Loads the job `job_id` of the local cluster, and replaces the content of `record`. On failure
 * `record` is unchanged. */
[[nodiscard]] bool load_job(uint32_t job_id, struct job_record *record, struct error *error);

/* Frees the reply, and leaves `record` empty. */
void job_record_free(struct job_record *record);

/* Loads all jobs of the local cluster into `*jobs`, which the caller frees with job_reply_free().
 * This is expensive on a busy cluster. */
[[nodiscard]] bool load_all_jobs(job_info_msg_t **jobs, struct error *error);

/* Loads the jobs of the user `uid` as load_all_jobs() does. */
[[nodiscard]] bool load_user_jobs(uid_t uid, job_info_msg_t **jobs, struct error *error);

/* Frees `*jobs`, which may be null, and sets it to null. For CLEANUP(). */
void job_reply_free(job_info_msg_t **jobs);

/* Returns the job `job_id` in `jobs`, or null. A reply about one job also contains the other tasks
 * of its array and the other components of its heterogeneous job. */
job_info_t *job_reply_find(const job_info_msg_t *jobs, uint32_t job_id);

/* Returns the state of `info` without its flags, such as JOB_PENDING. */
uint32_t get_job_base_state(const job_info_t *info);

/* Returns true if the job of `info` is running or suspended. */
bool job_has_allocation(const job_info_t *info);

/* Returns the id that selects only the job of `info`: ID, ID_TASK or ID+OFFSET. The plain number of
 * an array task or of a heterogeneous job's component may select all of them. The caller frees it.
 */
NEVER_NULL char *format_job_id(const job_info_t *info);

/* Applies `update`, from slurm_init_job_desc_msg(), to the job of `info`. Reads only the ids of
 * `info`. */
[[nodiscard]] bool update_job(const job_info_t *info, const job_desc_msg_t *update,
                              struct error *error);

/* Sets the time limit of the job of `info` to `minutes`. */
[[nodiscard]] bool set_job_time_limit(const job_info_t *info, uint32_t minutes,
                                      struct error *error);

/* Sets the ReqNodeList of the job of `info` to `hostlist`. A running job shrinks to those nodes. */
[[nodiscard]] bool set_job_required_nodes(const job_info_t *info, const char *hostlist,
                                          struct error *error);

/* Replaces the whole AdminComment of the job of `info` with `comment`. */
[[nodiscard]] bool set_job_admin_comment(const job_info_t *info, const char *comment,
                                         struct error *error);

/* Sets the ExcNodeList of the pending job of `info` to `excluded_hostlist` unless that is null, and
 * its earliest start to `begin_time`, by slurmctld's clock, unless that is 0. */
[[nodiscard]] bool set_job_next_start(const job_info_t *info, const char *excluded_hostlist,
                                      time_t begin_time, struct error *error);

/* Cancels the job of `info`. Reads only the ids of `info`. */
[[nodiscard]] bool cancel_job(const job_info_t *info, struct error *error);

/* Requeues the job of `info`. Fails if the job is no longer running. */
[[nodiscard]] bool requeue_running_job(const job_info_t *info, struct error *error);

/* Reports to slurmctld that the job of `info` has exited with EXIT_FAILURE. For a job that has
 * already ended without an exit code, slurmctld stores the code, but the call fails. */
[[nodiscard]] bool complete_job_as_failed(const job_info_t *info, struct error *error);

/* Sends `text` to the srun or salloc of the job `job_id`, which prints it. */
[[nodiscard]] bool notify_job(uint32_t job_id, const char *text, struct error *error);
