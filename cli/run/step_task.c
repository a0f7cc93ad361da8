/* Reads a task's configuration from its job step, and supervises its runner. */
#include "cli/run/step_task.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/framing.h"
#include "common/gpu_devices.h"
#include "common/string_util.h"
#include "policy/config/env_file.h"
#include "runner/protocol/runner_messages.h"
#include "spank/client/hostlist.h"
#include "spank/client/job_nodes.h"

#define LIBRARY_PATH_PREFIX "LD_LIBRARY_PATH="

/* Returns the user's `setting` for the workers. Its percent signs are escaped, as they are not
 * placeholders. A library path is prepended to that in `site_settings` instead of replacing it. */
static char *convert_user_setting(const char *setting, const struct strings *site_settings)
{
    char *text = xstrdup("");
    for (const char *percent; (percent = strchr(setting, '%')) != nullptr; setting = percent + 1)
        xappend(&text, "%.*s%%%%", (int)(percent - setting), setting);
    xappend(&text, "%s", setting);
    for (int i = site_settings->count - 1; i >= 0 && starts_with(text, LIBRARY_PATH_PREFIX); i--)
        if (starts_with(site_settings->items[i], LIBRARY_PATH_PREFIX)) {
            xappend(&text, ":%s", site_settings->items[i] + strlen(LIBRARY_PATH_PREFIX));
            break;
        }
    return text;
}

/* The user's variables override the site's Env. The exception is CUDA_VISIBLE_DEVICES, which the
 * runner derives from the step's GPUs. */
[[nodiscard]] static bool load_environment(struct job_step_task *task, struct error *error)
{
    CLEANUP(strings_free) struct strings site_settings = {};
    if (!expand_environment(&task->settings.environment, &site_settings, error))
        return false;
    task->environment = strings_copy(&site_settings);
    for (char **setting = environ; *setting; setting++)
        if (!starts_with(*setting, "CUDA_VISIBLE_DEVICES=") && strchr(*setting, '='))
            strings_add(&task->environment, convert_user_setting(*setting, &site_settings));
    return true;
}

[[nodiscard]] static bool load_configuration(struct job_step_task *task, struct error *error)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, slurm_conf_get_default_path());
    task->settings =
        config_resolve_settings(&conf, get_variable("SLURM_JOB_PARTITION"), task->node_names.count);
    task->gpu_indexes = slurm_conf_has_gpu_gres(&conf)
                            ? strings_split(get_variable("SLURM_STEP_GPUS"), ",")
                            : list_installed_gpus();
    task->credential_lifetime_seconds = slurm_conf_get_credential_lifetime(&conf);
    if (task->rank == 0)
        task->configured_gres = get_configured_node_values(&conf, &task->node_names, "Gres");
    if (conf.errors.count > 0)
        return error_set(error, "%s", conf.errors.items[0]);
    return load_environment(task, error);
}

bool step_task_load(struct job_step_task *task, struct error *error)
{
    task->runner = NO_CHILD_PROCESS;
    task->node_names = hostlist_expand(get_variable("SLURM_STEP_NODELIST"));
    task->rank = (int)strtol(get_variable("SLURM_PROCID"), nullptr, 10);
    if (!getenv("PMIX_NAMESPACE") || task->node_names.count == 0)
        return error_set(error, "this command must be started with srun --mpi=pmix");
    if (strtol(get_variable("SLURM_STEP_NUM_TASKS"), nullptr, 10) != task->node_names.count ||
        strings_find(&task->node_names, get_variable("SLURMD_NODENAME")) != task->rank)
        return error_set(error, "the step must have one task per node, which uses all of the "
                                "node's GPUs; give srun --ntasks-per-node=1");
    if (!load_configuration(task, error))
        return false;
    return task->gpu_indexes.count <= MAX_GPUS_PER_NODE ||
           error_set(error, "a node may have at most %d GPUs", MAX_GPUS_PER_NODE);
}

bool step_task_start_runner(struct job_step_task *task, struct check_parameters *parameters,
                            bool is_sweep, struct error *error)
{
    char path[PATH_MAX];
    struct child_options options = {
        .path = get_sibling_path(nullptr, BIN_TO_PRIVATE "/nccl-check-runner", path),
        .environment = environ,
        .output_fd = STDERR_FILENO,
    };
    if (!start_child(&task->runner, &options, error))
        return error_wrap(error, "cannot start the runner");
    CLEANUP(runner_config_free)
    struct runner_config config = create_runner_config(RUNNER_PARENT_STEP, &task->settings,
                                                       task->node_names.items[task->rank],
                                                       &task->gpu_indexes, &task->environment);
    config.job_id = (uint32_t)strtoul(get_variable("SLURM_JOB_ID"), nullptr, 10);
    config.is_sweep = is_sweep;
    /* If a send fails, the runner has exited, and its wait status is the better error. */
    struct error ignored_error;
    int fd = task->runner.socket_fd;
    if (send_message(fd, &runner_config_schema, &config, nullptr, INFINITY, &ignored_error))
        (void)send_message(fd, &start_message_schema,
                           &(struct start_message){.parameters = parameters}, nullptr, INFINITY,
                           &ignored_error);
    return true;
}

bool step_task_wait_for_runner(struct job_step_task *task, double deadline, struct error *error)
{
    int wait_status = wait_for_child(&task->runner, deadline);
    return wait_status == 0 ||
           error_set(error, "%s: the runner %s", task->node_names.items[task->rank],
                     format_wait_status(wait_status).text);
}

void step_task_free(struct job_step_task *task)
{
    strings_free(&task->node_names);
    strings_free(&task->gpu_indexes);
    strings_free(&task->configured_gres);
    strings_free(&task->environment);
    settings_free(&task->settings);
}
