/* Inside an allocation the prolog has already run. So srun checks the nodes of its step by first
 * running another step, `nccl-check run --before-step`, as the user. That prints the result on
 * standard error, and the verdict or "stop" on standard output. */
#include "spank/plugin/plugin.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "common/subprocess.h"

struct step_environment {
    char **items;        /* null-terminated; null if there was no memory */
    int allocated_count; /* the first items are allocated, and the others point into `environ` */
};

static void step_environment_free(struct step_environment *environment)
{
    for (int i = 0; i < environment->allocated_count; i++)
        free(environment->items[i]);
    free(environment->items);
}

/* Slurm's variables describe the user's step and would change ours, except those that locate the
 * cluster. Those of pyxis would put our step in the user's container, which lacks nccl-check. */
static bool is_variable_inherited(const char *assignment)
{
    return fnmatch("@(SLURM|_SLURM|SRUN|SPANK|PYXIS)_*", assignment, FNM_EXTMATCH) != 0 ||
           fnmatch("SLURM_@(CONF|CONF_SERVER|JWT|WORKING_CLUSTER)=*", assignment, FNM_EXTMATCH) ==
               0;
}

static struct step_environment build_step_environment(void)
{
    size_t variable_count = 0;
    while (environ[variable_count])
        variable_count++;
    char **items = calloc(JOB_OPTION_COUNT + variable_count + 1, sizeof *items);
    if (!items)
        return (struct step_environment){};
    int count = 0;
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++)
        if (get_option_text(option) &&
            asprintf(&items[count], "%s=%s", job_option_specs[option].environment_variable,
                     get_option_text(option)) >= 0)
            count++;
    struct step_environment environment = {items, count};
    for (size_t i = 0; i < variable_count; i++)
        if (is_variable_inherited(environ[i]))
            items[count++] = environ[i];
    return environment;
}

/* Returns the standard output of the step, which the caller frees, or null if it cannot start. */
static char *run_check_step(uint32_t job_id, const slurm_step_layout_t *layout)
{
    char srun_path[PATH_MAX], command_path[PATH_MAX], job_id_text[16], node_count_text[16];
    CLEANUP(step_environment_free) struct step_environment environment = build_step_environment();
    if (!environment.items || !realpath("/proc/self/exe", srun_path))
        return nullptr;
    snprintf(job_id_text, sizeof job_id_text, "%u", job_id);
    snprintf(node_count_text, sizeof node_count_text, "%u", layout->node_cnt);
    const char *arguments[] = {
        srun_path,
        "--job-name=nccl-check",
        "--jobid",
        job_id_text,
        "--mpi=pmix",
        "--overlap",
        "--whole",
        "--input=none",
        "--kill-on-bad-exit",
        "--nodelist",
        layout->node_list,
        "--nodes",
        node_count_text,
        "--ntasks",
        node_count_text,
        "--ntasks-per-node=1",
        get_path_from_plugin(PRIVATE_TO_BIN "/nccl-check", command_path),
        "run",
        "--before-step",
        nullptr,
    };
    struct subprocess_result result;
    struct error error;
    if (run_subprocess(&(struct subprocess){arguments, environment.items}, &result, &error))
        return result.stdout_text;
    dprintf(STDERR_FILENO, "nccl-check: %s\n", error.message);
    return nullptr;
}

void check_step_nodes(spank_t spank)
{
    slurm_step_id_t step = {.step_het_comp = NO_VAL};
    spank_get_item(spank, S_JOB_ID, &step.job_id);
    spank_get_item(spank, S_JOB_STEPID, &step.step_id);
    slurm_step_layout_t *layout = slurm_job_step_layout_get(&step);
    AUTO_FREE char *output = layout ? run_check_step(step.job_id, layout) : nullptr;
    slurm_job_step_layout_free(layout);
    char verdict[16] = "unknown", value[32];
    if (!output || sscanf(output, "%15s", verdict) != 1)
        dprintf(STDERR_FILENO,
                "nccl-check: UNKNOWN: the check's own step, srun --mpi=pmix, has failed\n"
                "nccl-check: warning: your step starts unchecked\n");
    snprintf(value, sizeof value, "%u:%s", step.step_id, verdict);
    setenv(STEP_VERDICT_VARIABLE, value, true);
}
