/* Applies the result of a check to a step's tasks, in slurmstepd. Messages go directly to the
 * task's standard error, which is srun's or the batch job's output file. */
#include "spank/plugin/plugin.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "common/file.h"
#include "runner/protocol/job_state.h"

#define VERDICT_VARIABLE "NCCL_CHECK_VERDICT"

enum { PROBE_REPORT_MAX_BYTES = 256 << 20 };

/* slurmstepd sets these as root before it forks the tasks, so each task inherits them. */
static struct job_result job_result;
static bool has_job_result;
static char *probe_report; /* null except in step 0 on the leader of a probe job */
static int run_directory_fd = -1;
static uint32_t job_id, step_id;
static pid_t slurmstepd_pid;
static bool is_step_checked, is_step_stopped; /* by check_step_nodes() */

void load_job_result(spank_t spank)
{
    slurmstepd_pid = getpid();
    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_STEPID, &step_id) != ESPANK_SUCCESS)
        return;
    run_directory_fd = open_run_directory();
    /* Most jobs have neither file, so neither error is logged. */
    struct error error;
    has_job_result = read_job_result(job_id, &job_result, &error);
    if (has_job_result && step_id == 0 &&
        !read_file(get_job_path(job_id, PROBE_REPORT_FILE).text, PROBE_REPORT_MAX_BYTES,
                   &probe_report, nullptr, &error))
        probe_report = nullptr;
}

/* The user can forge STEP_VERDICT_VARIABLE, but it affects only the user's own tasks. */
static void apply_step_verdict(spank_t spank)
{
    char value[32], *separator;
    is_step_checked =
        spank_getenv(spank, STEP_VERDICT_VARIABLE, value, sizeof value) == ESPANK_SUCCESS &&
        strtoul(value, &separator, 10) == step_id && *separator == ':';
    is_step_stopped = is_step_checked && strcmp(separator + 1, "stop") == 0;
    if (is_step_checked)
        spank_setenv(spank, VERDICT_VARIABLE, separator + 1, true);
    spank_unsetenv(spank, STEP_VERDICT_VARIABLE);
}

void export_verdict(spank_t spank)
{
    /* A job that was submitted from a checked job would otherwise inherit that job's verdict. */
    if (has_job_result)
        spank_setenv(spank, VERDICT_VARIABLE, job_result.verdict, true);
    else
        spank_unsetenv(spank, VERDICT_VARIABLE);
    apply_step_verdict(spank);
}

/* Ends the process that was forked to become the task. A failure of the hook would do the same, but
 * only if plugstack.conf marks the plugin as required. */
static void block_task(void)
{
    if (job_result.blocks_tasks)
        dprintf(STDERR_FILENO,
                "nccl-check: this attempt of the job was stopped before it started\n");
    if (getpid() != slurmstepd_pid)
        _exit(EXIT_FAILURE);
}

static bool is_heterogeneous(spank_t spank)
{
    char value[16];
    return spank_getenv(spank, "SLURM_HET_SIZE", value, sizeof value) == ESPANK_SUCCESS;
}

static void print_job_result(spank_t spank)
{
    if ((job_result.output_step == OUTPUT_STEP_BATCH_SCRIPT && step_id == SLURM_BATCH_SCRIPT) ||
        (job_result.output_step == OUTPUT_STEP_FIRST && step_id == 0))
        dprintf(STDERR_FILENO, "%s\n", job_result.output_text);
    /* Each component of a heterogeneous job or step appears to have the options of all others, so
     * there the options do not show that a check was requested. */
    else if (!has_job_result && !is_step_checked && is_check_requested() &&
             !is_heterogeneous(spank))
        dprintf(STDERR_FILENO, "nccl-check: UNKNOWN: no check ran before this job; "
                               "an admin can find out why with nccl-check doctor\n");
}

void prepare_task(spank_t spank)
{
    if ((job_result.blocks_tasks || is_step_stopped) && step_id != SLURM_EXTERN_CONT)
        block_task();
    if (job_result.remaining_nodes && step_id == SLURM_BATCH_SCRIPT)
        update_job_environment(spank, job_result.remaining_nodes);
    uint32_t task_id;
    if (spank_get_item(spank, S_TASK_GLOBAL_ID, &task_id) == ESPANK_SUCCESS && task_id == 0)
        print_job_result(spank);
    /* A probe job has one task on each node, so the report is printed once. */
    struct error error;
    if (probe_report && !write_text(STDOUT_FILENO, probe_report, &error))
        dprintf(STDERR_FILENO, "nccl-check: cannot print the report: %s\n", error.message);
}

/* Slurm gives the epilog no exit code for a job that timed out or was cancelled, which is how a
 * hung job ends. */
void handle_task_exit(spank_t spank)
{
    int wait_status = 0;
    if (step_id != SLURM_EXTERN_CONT &&
        spank_get_item(spank, S_TASK_EXIT_STATUS, &wait_status) == ESPANK_SUCCESS &&
        wait_status != 0)
        record_task_failure(run_directory_fd, job_id);
}
