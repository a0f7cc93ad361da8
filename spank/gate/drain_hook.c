/* Starts OnDrain so that it survives the end of the job. */
#include "spank/gate/drain_hook.h"

#include "common/log.h"
#include "common/subprocess.h"
#include "spank/gate/confinement.h"
#include "spank/gate/result_writer.h"

/* Runs the program with a timeout, and sends its output to syslog. The program and its arguments
 * reach the shell only as "$@". */
static const char WRAPPER_SCRIPT[] = "{ timeout --kill-after=5 60 \"$@\" || echo \"$1 $2: "
                                     "status $?\"; } 2>&1 | logger -t nccl-check";

[[nodiscard]] static bool start_hook_per_drained_node(const struct controller_state *controller,
                                                      const char *program, struct error *error)
{
    if (!validate_on_drain_program(program, error))
        return false;
    /* Slurm kills all processes in the cgroups of a job that has ended. */
    if (controller->job->is_run_in_job && !leave_cgroups(error))
        log_warning("OnDrain may be killed with the job: %s", error->message);
    AUTO_FREE char *report_path = format_site_report_path(controller->job);
    AUTO_FREE char *conf_assignment = xformat("SLURM_CONF=%s", slurm_conf_get_default_path());
    char *environment[] = {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                           conf_assignment, nullptr};
    for (int i = 0; i < controller->drained_node_count; i++) {
        const struct drained_node *node = &controller->drained_nodes[i];
        const char *arguments[] = {"/bin/sh",  "-c",           WRAPPER_SCRIPT, "sh",   program,
                                   node->name, node->cause_id, report_path,    nullptr};
        if (!start_detached(arguments, environment, error))
            return false;
    }
    return true;
}

void start_drain_hooks(const struct controller_state *controller)
{
    const char *program = controller->job->settings.on_drain_program;
    struct error error;
    if (program && controller->drained_node_count > 0 &&
        !start_hook_per_drained_node(controller, program, &error))
        log_error("OnDrain=%s is not run: %s", program, error.message);
}
