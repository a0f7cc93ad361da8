/* Runs the decisions of policy/action with an executor that calls Slurm. */
#include "spank/gate/finalize.h"

#include "common/log.h"
#include "policy/action/decide.h"
#include "policy/report/report_update.h"
#include "spank/gate/job_actions.h"
#include "spank/gate/node_actions.h"
#include "spank/gate/result_publisher.h"
#include "spank/gate/retest_jobs.h"
#include "spank/gate/snapshot_loader.h"

/* The types without a handler change only the report. */
static action_handler *const action_handlers[ACTION_TYPE_COUNT] = {
    [ACTION_LOAD_JOB] = execute_load_job,
    [ACTION_LOAD_NODES] = execute_load_nodes,
    [ACTION_LOAD_TOPOLOGY] = execute_load_topology,
    [ACTION_LOAD_OTHER_JOBS] = execute_load_other_jobs,
    [ACTION_LOAD_RETEST_JOBS] = execute_load_retest_jobs,
    [ACTION_LOAD_DRAIN_RECORDS] = execute_load_drain_records,
    [ACTION_LOAD_BEST_VALUE] = execute_load_best_value,
    [ACTION_DRAIN_NODE] = execute_drain_node,
    [ACTION_UNDRAIN_NODE] = execute_undrain_node,
    [ACTION_QUARANTINE_NODE] = execute_quarantine_node,
    [ACTION_RELEASE_NODE] = execute_release_node,
    [ACTION_SAVE_DRAIN_RECORD] = execute_save_drain_record,
    [ACTION_QUEUE_DRAIN_HOOK] = execute_queue_drain_hook,
    [ACTION_BACK_OFF] = execute_back_off,
    [ACTION_SUBMIT_RETEST_JOB] = execute_submit_retest_job,
    [ACTION_VERIFY_RETEST_JOB] = execute_verify_retest_job,
    [ACTION_CANCEL_RETEST_JOBS] = execute_cancel_retest_jobs,
    [ACTION_PUBLISH_RESPONSE] = execute_publish_response,
    [ACTION_PUBLISH_ENDED_ATTEMPT] = execute_publish_ended_attempt,
    [ACTION_PUBLISH_EPILOG_REPORT] = execute_publish_epilog_report,
    [ACTION_SHRINK_JOB] = execute_shrink_job,
    [ACTION_REQUEUE_JOB] = execute_requeue_job,
    [ACTION_CANCEL_JOB] = execute_cancel_job,
    [ACTION_PREPARE_NEXT_ATTEMPT] = execute_prepare_next_attempt,
    [ACTION_REFRESH_RETEST_DEPENDENCIES] = execute_refresh_retest_dependencies,
    [ACTION_SET_TIME_LIMIT] = execute_set_time_limit,
    [ACTION_END_PREEMPTION_GUARD] = execute_end_preemption_guard,
};

static bool execute_action(void *context, const struct action *action, struct error *error)
{
    struct executor *executor = context;
    action_handler *handler = action_handlers[action->type];
    apply_report_action(executor->report, action);
    bool has_succeeded = !handler || handler(executor, action, error);
    if (!has_succeeded && action->is_best_effort)
        log_warning("%s", error->message);
    update_snapshot_times(executor);
    return has_succeeded;
}

static void executor_free(struct executor *executor)
{
    cluster_snapshot_free(&executor->snapshot);
    node_table_free(&executor->node_table);
    retest_list_free(&executor->retest_jobs);
    free(executor->published_topologies);
    name_index_free(&executor->published_nodes);
}

/* Also adds notes on options that had no effect. */
static void set_job_header(const struct job_context *job, struct report *report)
{
    struct short_string environment_digest = compute_digest(&job->environment);
    struct report_header header = {
        .job_id = job->id,
        .restart_count = job->restart_count,
        .partition = (char *)job->partition,
        .nodelist = (char *)job->nodelist,
        .level = job->level,
        .is_retest_job = job->retest != nullptr,
        .is_epilog = job->is_epilog,
        .environment_digest = environment_digest.text,
    };
    report_set_header(report, &header, job->start_time);
    if (job->options.is_any_given && job->options.level == LEVEL_OFF)
        report_add_note(report, "this partition does not allow --nccl-check=off");
    if (job->options.min_busbw > 0 && job->nodes.count == 1 && job->gpus.count == 1)
        report_add_note(report, "one GPU has no busbw to compare with --nccl-check-min-busbw");
}

struct job_result finalize_check(struct controller_state *controller, struct report *report)
{
    set_job_header(controller->job, report);
    CLEANUP(executor_free) struct executor executor = {.controller = controller, .report = report};
    init_snapshot(&executor);
    run_actions(report, &executor.snapshot, execute_action, &executor);
    /* An epilog that finds no problem publishes nothing. */
    struct job_result result =
        executor.result.output_text ? executor.result : create_job_result(report, false);
    result.remaining_nodes = executor.remaining_nodes;
    return result;
}

struct job_result create_local_job_result(const struct job_context *job, struct report *report)
{
    set_job_header(job, report);
    return create_job_result(report, job->is_from_srun);
}
