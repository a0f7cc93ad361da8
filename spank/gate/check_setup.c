/* Derives the check's preconditions, time budget and parameters from the job's record. */
#include "spank/gate/check_setup.h"

#include <fnmatch.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"

/* The prolog ends this long before Slurm would abandon the launch. */
static constexpr double LAUNCH_MARGIN_SECONDS = 1;
/* The check counts towards the job's time limit, and may use this fraction of it. */
static constexpr double MAX_TIME_LIMIT_FRACTION = 0.5;

static bool has_whole_nodes(const struct controller_state *controller)
{
    uint32_t cpu_count = 0;
    for (int i = 0; i < controller->job->nodes.count; i++)
        cpu_count += (uint32_t)controller->job_nodes[i].cpu_count;
    return controller->job_record.info->num_cpus >= cpu_count;
}

const char *get_check_skip_reason(const struct controller_state *controller)
{
    const job_info_t *info = controller->job_record.info;
    if (controller->job->has_no_gres && !has_whole_nodes(controller))
        return "without GRES, only a job with whole nodes has its GPUs to itself; give --exclusive";
    const char *requests[] = {info->tres_per_job, info->tres_per_node, info->tres_per_socket,
                              info->tres_per_task};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (fnmatch("*gres[:/]@(mps|shard)?([:=,]*)", or_empty(requests[i]), FNM_EXTMATCH) == 0)
            return "the job has only a share of a GPU";
    /* Slurm numbers MIG instances as GPUs, so on such a node its indexes differ from CUDA's. */
    for (int i = 0; i < controller->job->nodes.count; i++)
        if (controller->job_nodes[i].has_mig_instances)
            return "the job's nodes have MIG instances, which NCCL cannot connect";
    return nullptr;
}

/* Returns how many seconds the prolog may take before Slurm may abandon the launch. Before 26.11,
 * slurmctld does not wait for the prolog, and considers a batch job lost. Under NoHold nothing
 * waits for the prolog, so srun's launch times out too. A retest job is exempt, because its chain
 * of retest jobs tolerates the loss of one. */
static double get_launch_timeout(const struct controller_state *controller)
{
    const struct job_context *job = controller->job;
    bool can_time_out =
        job->is_no_hold || (controller->job_record.info->batch_flag && !SLURM_SINCE(26, 11));
    return can_time_out && !job->retest && !job->is_epilog
               ? job->batch_start_timeout - LAUNCH_MARGIN_SECONDS
               : (double)INFINITY;
}

/* Slurm requeues a lost job if it can, which does no harm once the check has found a failure. So
 * for such a job the launch timeout is only the check's soft timeout. */
double get_prolog_budget_seconds(const struct controller_state *controller)
{
    if (controller->job->is_epilog)
        return (double)INFINITY;
    const job_info_t *info = controller->job_record.info;
    double seconds = (double)info->time_limit * SECONDS_PER_MINUTE * MAX_TIME_LIMIT_FRACTION;
    if (!info->batch_flag || !info->requeue)
        seconds = MIN(seconds, get_launch_timeout(controller));
    return seconds;
}

struct check_parameters create_job_check_parameters(const struct controller_state *controller)
{
    const struct job_context *job = controller->job;
    struct check_parameters parameters =
        create_check_parameters(&job->settings, job->level, job->options.min_busbw);
    parameters.is_retest_job = job->retest != nullptr;
    parameters.environment_digest = compute_digest(&job->environment);
    parameters.skip_delayed_retests =
        job->is_measure_only ||
        (job->settings.action == ACTION_MODE_REPORT && !job->is_check_requested);
    parameters.timeout = job->deadlines.rounds_seconds;
    struct deadlines soft_deadlines = job->deadlines;
    shorten_deadlines(&soft_deadlines, get_launch_timeout(controller));
    parameters.soft_timeout = soft_deadlines.rounds_seconds;
    add_check_nodes(&parameters, &job->nodes, controller->job_nodes, &controller->topology);
    return parameters;
}
