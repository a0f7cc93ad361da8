/* What the plugin, the gate and the nccl-check command share about a job: environment variables,
 * and the job's files on each node. Packages are upgraded under running jobs, so an older plugin
 * may read what a newer gate writes, and the reverse: no name or format here may change.
 *
 * Slurm's daemons load this module, so nothing in it exits, and it needs no library. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* The plugin's argument in plugstack.conf if the site's Prolog script starts the gate. */
#define GATE_IN_SCRIPT "gate=script"

/* The plugin in srun sets this, so that the gate can distinguish srun from salloc. */
#define FROM_SRUN_VARIABLE "NCCL_CHECK_FROM_SRUN"
/* The state of a retest job. The gate trusts it only in a job of root or JobUser. */
#define RETEST_VARIABLE "NCCL_CHECK_FOLLOW_UP"
/* The request of a probe job (see probe_request.h). It is trusted under the same condition. */
#define PROBE_VARIABLE "NCCL_CHECK_PROBE"

/* Independent of the installation prefix, because gates address each other's sockets by path. */
#define RUN_DIRECTORY "/run/nccl-check"
#define PASS_CACHE_DIRECTORY RUN_DIRECTORY "/passed"
#define SWITCH_CACHE_PATH RUN_DIRECTORY "/switches" /* see switch_cache.h */

/* Files in a job's directory. */
#define EPILOG_STATE_FILE "memo"   /* what the prolog saves for the epilog */
#define TASK_FAILURE_FILE "failed" /* empty; exists if a task has failed */
#define PROBE_REPORT_FILE "report" /* the report of a probe job, on its leader */
#define OVERLAP_FILE "overlap"     /* empty; exists if the check has overlapped with another */

/* The step whose first task prints a job's result. The values are stored and sent. */
enum output_step { OUTPUT_STEP_NONE, OUTPUT_STEP_BATCH_SCRIPT, OUTPUT_STEP_FIRST };

/* The outcome of a check, which the gate stores on each node for the plugin in slurmstepd. */
struct job_result {
    char verdict[16];  /* its name */
    bool blocks_tasks; /* Slurm has stopped this attempt of the job, so no task may start */
    enum output_step output_step;
    /* Null unless the job has released nodes. Then one digit for each original node (1 if the job
     * still has it, or 0), a space, and the new host list: "1011 n[1,3-4]". */
    char *remaining_nodes;
    char *output_text; /* the lines for the job's owner, without a final newline */
};

struct job_path {
    char text[100];
};

/* Returns the path of the file `name` in the directory of job `job_id` on this node, or that of the
 * directory if `name` is null. */
struct job_path get_job_path(uint32_t job_id, const char *name);

/* Creates RUN_DIRECTORY, unless it exists. Other users may traverse it but not list it. */
[[nodiscard]] bool create_run_directory(struct error *error);

/* Calls create_run_directory(), and creates the directory of job `job_id` in the same way. */
[[nodiscard]] bool create_job_directory(uint32_t job_id, struct error *error);

/* Calls remove_tree() on get_job_path(job_id, name). */
void remove_job_files(uint32_t job_id, const char *name);

/* Removes `path` and all below it, without following links or crossing mounts. Ignores failures.
 * Changes the working directory while it runs. */
void remove_tree(const char *path);

/* Returns a descriptor of RUN_DIRECTORY, or -1. It stays valid if another plugin changes the root
 * directory. The caller closes it. */
int open_run_directory(void);

/* Returns true if the gate has work in the epilog of job `job_id`: a check, or a pass cache that it
 * may have to clear. `run_directory_fd` is from open_run_directory(). */
bool has_epilog_work(int run_directory_fd, uint32_t job_id);

/* Creates TASK_FAILURE_FILE for job `job_id` if has_epilog_work(). Ignores failures. */
void record_task_failure(int run_directory_fd, uint32_t job_id);

/* Atomically stores `result` in the directory of job `job_id`, which must exist. */
[[nodiscard]] bool write_job_result(uint32_t job_id, const struct job_result *result,
                                    struct error *error);

/* Reads the result of job `job_id` into `result`, which the caller frees. On failure `result` is
 * zeroed; the error's code is ENOENT if no gate has stored one. */
[[nodiscard]] bool read_job_result(uint32_t job_id, struct job_result *result, struct error *error);

/* Frees the strings of `result`, and sets them to null. */
void job_result_free(struct job_result *result);
