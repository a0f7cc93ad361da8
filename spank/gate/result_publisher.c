/* Writes the report, and chooses how its text reaches the job's owner. */
#include "spank/gate/result_publisher.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/log.h"
#include "policy/report/report_text.h"
#include "policy/report/report_update.h"
#include "spank/client/hostlist.h"
#include "spank/gate/result_writer.h"

/* slurmctld forwards a notification asynchronously, so an immediate cancellation could arrive
 * first. */
static constexpr double NOTIFICATION_DELAY_SECONDS = 0.2;

struct job_result create_job_result(const struct report *report, bool is_from_srun)
{
    struct job_result result = {
        .output_step = is_from_srun ? OUTPUT_STEP_FIRST : OUTPUT_STEP_BATCH_SCRIPT,
        .output_text = format_report_lines(report),
    };
    snprintf(result.verdict, sizeof result.verdict, "%s", verdict_names[report->verdict]);
    return result;
}

static void add_in_service_warning(struct report *report, const struct strings *node_names)
{
    CLEANUP(strings_free) struct strings sorted_names = strings_copy(node_names);
    sort_host_names(&sorted_names);
    AUTO_FREE char *hostlist = hostlist_compress(&sorted_names);
    bool is_single = node_names->count == 1, are_all_faulty = true;
    for (int i = 0; i < node_names->count; i++)
        are_all_faulty &= report_find_faulty_node(report, node_names->items[i]) != nullptr;
    const char *verb = is_single ? "is" : "are";
    report_add_note(
        report, "warning: %s %s faulty and %s still in service; avoid %s with --exclude=%s",
        hostlist, are_all_faulty ? verb : "may be", verb, is_single ? "it" : "them", hostlist);
}

/* Writes and logs the report with the response and notes of `action`, and replaces the executor's
 * result. The executor's report stays unchanged, as it is published again if a stop fails. */
static void publish_report(struct executor *executor, const struct action *action,
                           bool is_from_srun)
{
    /* A shallow copy that owns only its notes. */
    struct report report = *executor->report;
    report.notes = strings_copy(&executor->report->notes);
    report.response = action->response;
    for (int i = 0; i < action->notes.count; i++)
        report_add_note(&report, "%s", action->notes.items[i]);
    if (action->nodes.count > 0)
        add_in_service_warning(&report, &action->nodes);
    write_reports(executor->controller, &report);
    job_result_free(&executor->result);
    executor->result = create_job_result(&report, is_from_srun);
    log_info("%s", executor->result.output_text);
    strings_free(&report.notes);
}

bool execute_publish_response(struct executor *executor, const struct action *action,
                              struct error *)
{
    const struct job_context *job = executor->controller->job;
    struct job_result *result = &executor->result;
    bool is_batch = executor->snapshot.job.is_batch;
    bool is_interactive = executor->snapshot.job.attempt_state != ATTEMPT_UNKNOWN && !is_batch;
    publish_report(executor, action, job->is_from_srun && !is_batch);
    result->blocks_tasks =
        action->response == JOB_RESPONSE_REQUEUE || action->response == JOB_RESPONSE_CANCEL;
    /* The command that has submitted a probe job prints its report. */
    if (job->probe)
        result->output_step = OUTPUT_STEP_NONE;
    if (action->job_comment)
        write_job_comment(executor->controller, action->job_comment);
    if (is_batch && result->blocks_tasks)
        append_to_job_output(executor->controller, result->output_text);
    /* The plugin runs in no task under salloc, or in a job that is stopped. */
    if (is_interactive && (result->blocks_tasks || !job->is_from_srun)) {
        struct error error;
        if (!notify_job(job->id, result->output_text, &error))
            log_warning("%s", error.message);
        result->output_step = OUTPUT_STEP_NONE;
    }
    if (result->blocks_tasks && result->output_step == OUTPUT_STEP_NONE)
        sleep_seconds(NOTIFICATION_DELAY_SECONDS);
    return true;
}

bool execute_publish_ended_attempt(struct executor *executor, const struct action *action,
                                   struct error *)
{
    publish_report(executor, action, false);
    executor->result.blocks_tasks = true;
    if (executor->snapshot.job.is_batch && action->response == JOB_RESPONSE_CANCEL)
        append_to_job_output(executor->controller, executor->result.output_text);
    return true;
}

bool execute_publish_epilog_report(struct executor *executor, const struct action *action,
                                   struct error *)
{
    publish_report(executor, action, false);
    return true;
}
