/* Slurm's entry points. None of them fails: Slurm drains a node whose prolog or epilog fails, and
 * ignores any other failure of an optional plugin. */
#include "spank/plugin/plugin.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "common/file.h"
#include "runner/protocol/job_state.h"
#include "spank/supervisor.h"

SPANK_PLUGIN(nccl_check, 1)

enum { COMMAND_LINE_MAX_BYTES = 4 << 20 };

/* Recorded at startup, because srun later sets SLURM_JOB_ID itself. */
static bool is_inside_allocation;

/* Returns true if srun was given --jobid. SPANK does not expose srun's own options, so this
 * searches the arguments that precede the user's command. */
static bool has_job_id_option(spank_t spank)
{
    AUTO_FREE char *arguments = nullptr;
    size_t size;
    struct error error;
    if (!read_file("/proc/self/cmdline", COMMAND_LINE_MAX_BYTES, &arguments, &size, &error))
        return false;
    int argument_count = 0, job_id_option_index = INT_MAX;
    for (size_t offset = 0; offset < size; offset += strlen(arguments + offset) + 1) {
        if (job_id_option_index == INT_MAX &&
            fnmatch("--jobi?(d)?(=*)", arguments + offset, FNM_EXTMATCH) == 0)
            job_id_option_index = argument_count;
        argument_count++;
    }
    int command_argument_count = 0;
    char **command;
    spank_get_item(spank, S_JOB_ARGV, &command_argument_count, &command);
    return job_id_option_index < argument_count - command_argument_count;
}

/* Returns true in srun, sbatch and salloc. */
static bool is_in_submit_command(void)
{
    return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

int slurm_spank_init(spank_t spank, int, char **)
{
    if (is_in_submit_command()) {
        is_inside_allocation = getenv("SLURM_JOB_ID") != nullptr;
        unset_inherited_options();
    }
    if (is_in_submit_command() || spank_context() == S_CTX_REMOTE)
        register_options(spank);
    if (spank_context() == S_CTX_REMOTE)
        load_job_result(spank);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int, char **)
{
    if (is_in_submit_command())
        send_options_to_prolog(spank);
    else if (spank_context() == S_CTX_REMOTE)
        export_verdict(spank);
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int, char **)
{
    if (is_check_requested() && (is_inside_allocation || has_job_id_option(spank)))
        check_step_nodes(spank);
    return 0;
}

/* SPANK has no function for warnings. slurmd shows both of these levels by default. */
static void log_to_slurm(uint32_t job_id, enum log_level level, const char *line)
{
    if (level == LOG_LEVEL_ERROR)
        slurm_error("job %u: %s", job_id, line);
    else
        slurm_info("job %u: %s", job_id, line);
}

static void run_supervisor(spank_t spank, void (*supervise)(const struct supervisor *))
{
    char path[PATH_MAX];
    struct supervisor supervisor = {.gate_path = get_path_from_plugin("nccl-check-gate", path),
                                    .log_line = log_to_slurm};
    if (spank_get_item(spank, S_JOB_ID, &supervisor.job_id) == ESPANK_SUCCESS)
        supervise(&supervisor);
}

int slurm_spank_job_prolog(spank_t spank, int argc, char **argv)
{
    for (int i = 0; i < argc; i++)
        if (strcasecmp(argv[i], GATE_IN_SCRIPT) == 0)
            return 0;
    run_supervisor(spank, supervise_prolog);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int, char **)
{
    prepare_task(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int, char **)
{
    handle_task_exit(spank);
    return 0;
}

int slurm_spank_job_epilog(spank_t spank, int, char **)
{
    run_supervisor(spank, supervise_epilog);
    return 0;
}
