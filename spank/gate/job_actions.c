/* Shrinks, requeues and cancels the checked job through Slurm. */
#include "spank/gate/job_actions.h"

#include "common/log.h"
#include "policy/report/report_update.h"
#include "spank/client/hostlist.h"

/* Slurm makes a requeued job wait for cred_expire, two minutes by default, unless it is given a
 * begin time after its cleanup. slurmd runs no prolog for a job id that it has cached. From 23.11
 * on it drops the id when the next attempt arrives; before that, only the id's expiry reliably
 * does. */
static constexpr bool IS_EARLY_RESTART_SAFE = SLURM_SINCE(23, 11);
enum { RESTART_DELAY_SECONDS = 5 };

static const job_info_t *get_job_info(const struct executor *executor)
{
    return executor->controller->job_record.info;
}

bool execute_shrink_job(struct executor *executor, const struct action *action, struct error *error)
{
    AUTO_FREE char *hostlist = hostlist_compress(&action->nodes);
    if (!set_job_required_nodes(get_job_info(executor), hostlist, error)) {
        log_warning("cannot release the spare nodes: %s", error->message);
        return false;
    }
    const struct strings *original_nodes = &executor->controller->job->nodes;
    AUTO_FREE char *node_mask_digits = xcalloc((size_t)original_nodes->count + 1, 1);
    for (int i = 0; i < original_nodes->count; i++)
        node_mask_digits[i] = strings_contain(&action->nodes, original_nodes->items[i]) ? '1' : '0';
    executor->remaining_nodes = xformat("%s %s", node_mask_digits, hostlist);
    report_add_note(executor->report, "your job keeps %s, with their tasks and GPUs", hostlist);
    return true;
}

bool execute_requeue_job(struct executor *executor, const struct action *, struct error *error)
{
    return requeue_running_job(get_job_info(executor), error);
}

bool execute_cancel_job(struct executor *executor, const struct action *, struct error *error)
{
    const job_info_t *info = get_job_info(executor);
    /* The step manager would tell srun or salloc of a cancellation, but starts only after the
     * prolog. They would poll until Slurm forgets the job, unless it has failed. */
    if (!info->batch_flag && (info->bitflags & STEPMGR_ENABLED))
        return complete_job_as_failed(info, error);
    if (!cancel_job(info, error))
        return false;
    /* sbatch --wait would return 0, as the script has not run. Slurm stores an exit code for a job
     * that has ended without one, but always replies with an error. */
    struct error expected_error;
    if (info->batch_flag)
        (void)complete_job_as_failed(info, &expected_error);
    return true;
}

bool execute_prepare_next_attempt(struct executor *executor, const struct action *action,
                                  struct error *error)
{
    AUTO_FREE char *excluded_hostlist =
        action->nodes.count > 0 ? hostlist_compress(&action->nodes) : nullptr;
    /* By slurmctld's clock, as it compares the credential's time with that of the requeue. */
    time_t begin_time =
        IS_EARLY_RESTART_SAFE
            ? executor->controller->job_record.reply->last_update + RESTART_DELAY_SECONDS
            : 0;
    if (!excluded_hostlist && begin_time == 0)
        return true;
    return set_job_next_start(get_job_info(executor), excluded_hostlist, begin_time, error) ||
           error_wrap(error, "cannot prepare the job's next attempt");
}

bool execute_set_time_limit(struct executor *executor, const struct action *action,
                            struct error *error)
{
    return set_job_time_limit(get_job_info(executor), (uint32_t)action->time_limit_minutes,
                              error) ||
           error_wrap(error, "cannot extend the time limit");
}
