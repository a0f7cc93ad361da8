/* Runs srun for a probe job, monitors the job while it is pending, and interprets srun's output. */
#include "cli/admin/probe_job.h"

#include <string.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "policy/report/report_builder.h"
#include "runner/protocol/job_state.h"
#include "runner/protocol/probe_request.h"
#include "spank/client/hostlist.h"
#include "spank/client/job_policy.h"
#include "spank/client/own_job.h"

/* Even an idle node needs time if it has just been resumed, or if its last job is completing. */
enum { MIN_WAIT_SECONDS = 15 };

static constexpr double JOB_POLL_INTERVAL_SECONDS = 1;
/* An accounting limit may block a job briefly, while the previous probe job is completing. */
static constexpr double STALL_TIMEOUT_SECONDS = 4;

/* The state of poll_job(). Times are clock_now() values. */
struct job_monitor {
    const struct node_table *table;
    const struct own_job *job;
    struct job_record record; /* as last loaded; empty before that */
    double next_poll_time;
    double stall_start_time; /* 0 unless the site's policy blocks the job */
    struct error stall_reason;
};

static void job_monitor_free(struct job_monitor *monitor)
{
    job_record_free(&monitor->record);
}

/* Returns the id in srun's "job ID queued and waiting for resources", or 0. */
static uint32_t parse_queued_job_id(const char *stderr_text)
{
    const char *end = strstr(stderr_text, " queued and waiting");
    const char *start = end ? memrchr(stderr_text, ' ', (size_t)(end - stderr_text)) : nullptr;
    return start ? (uint32_t)strtoul(start, nullptr, 10) : 0;
}

static bool has_job_started(const struct job_monitor *monitor)
{
    return monitor->record.info && job_has_allocation(monitor->record.info);
}

/* The poll function of srun's subprocess. Returns false, which terminates srun, if the command is
 * interrupted or the site's policy has blocked the job for STALL_TIMEOUT_SECONDS. */
static bool poll_job(const char *stderr_text, void *context)
{
    struct job_monitor *monitor = context;
    uint32_t job_id = parse_queued_job_id(stderr_text);
    if (job_id == 0 || has_job_started(monitor) || clock_now() < monitor->next_poll_time)
        return !is_command_interrupted();
    monitor->next_poll_time = clock_now() + JOB_POLL_INTERVAL_SECONDS;
    bool is_first_poll = !monitor->record.info;
    struct error ignored_error;
    /* The states after JOB_SUSPENDED are final, and then srun exits by itself. */
    if (!load_job(job_id, &monitor->record, &ignored_error) ||
        get_job_base_state(monitor->record.info) > JOB_SUSPENDED)
        return true;
    if (is_first_poll)
        raise_job_priority(monitor->job, monitor->record.info);
    if (verify_job_policy(monitor->table, monitor->record.info, &monitor->stall_reason))
        monitor->stall_start_time = 0;
    else if (monitor->stall_start_time == 0)
        monitor->stall_start_time = clock_now();
    return monitor->stall_start_time == 0 ||
           clock_now() < monitor->stall_start_time + STALL_TIMEOUT_SECONDS;
}

static struct strings build_srun_arguments(const struct probe_job *job, const char *const *command)
{
    struct strings arguments = strings_split("--input=none --mpi=none", " ");
    strings_add(&arguments, xformat("--immediate=%d", MIN_WAIT_SECONDS + job->wait_seconds));
    if (job->level != LEVEL_OFF)
        strings_add(&arguments, xformat("--nccl-check=%s", level_names[job->level]));
    while (*command)
        strings_add(&arguments, xstrdup(*command++));
    return arguments;
}

static char *format_probe_assignment(const struct probe_job *job)
{
    AUTO_FREE char *value = format_probe_request(
        &(struct probe_request){job->may_drain, (struct threshold_list *)job->thresholds});
    return xformat(PROBE_VARIABLE "=%s", value);
}

static struct probe_result create_refused_result(const char *reason)
{
    return (struct probe_result){PROBE_REFUSED, xstrdup(""),
                                 xformat("Slurm refuses the job: %s", reason)};
}

static struct probe_result interpret_srun_result(const struct subprocess_result *srun,
                                                 const struct job_monitor *monitor)
{
    AUTO_FREE char *srun_errors = extract_slurm_errors(monitor->job, srun->stderr_text);
    bool was_queued = parse_queued_job_id(srun->stderr_text) != 0;
    bool has_started = was_queued ? strstr(srun->stderr_text, "has been allocated") != nullptr
                                  : !strstr(srun->stderr_text, "Unable to allocate") &&
                                        WEXITSTATUS(srun->wait_status) != EXIT_CANNOT_EXECUTE;
    /* After an interrupt, srun's messages do not show whether Slurm would have run the job. */
    if (has_started || is_command_interrupted())
        return (struct probe_result){PROBE_STARTED, xstrdup(srun->stdout_text), STEAL(srun_errors)};
    if (!was_queued)
        return create_refused_result(srun_errors);
    if (monitor->stall_start_time > 0)
        return create_refused_result(monitor->stall_reason.message);
    const job_info_t *info = monitor->record.info;
    return (struct probe_result){PROBE_NOT_STARTED, xstrdup(""),
                                 xformat("the job did not get its nodes within %d s (%s)",
                                         monitor->job->wait_seconds,
                                         info ? get_pending_reason(info) : srun_errors)};
}

struct probe_result run_probe_job(const struct admin_context *context, const struct probe_job *job,
                                  const char *const *command)
{
    if (is_command_interrupted())
        return (struct probe_result){PROBE_NOT_STARTED, xstrdup(""), xstrdup("interrupted")};
    CLEANUP(settings_free)
    struct settings settings = config_resolve_settings(&context->conf, job->partition,
                                                       job->nodes->count + job->extra_node_count);
    CLEANUP(strings_free) struct strings arguments = build_srun_arguments(job, command);
    AUTO_FREE char *assignment = format_probe_assignment(job);
    CLEANUP(own_job_free)
    struct own_job own_job = {
        .settings = &settings,
        .name = "nccl-check",
        .partition = job->partition,
        .template_node = node_table_find_node(&context->table, job->nodes->items[0]),
        .required_nodes = job->nodes,
        .extra_node_count = job->extra_node_count,
        .reservation = job->reservation,
        .wait_seconds = MIN_WAIT_SECONDS + job->wait_seconds,
        .environment_assignment = assignment,
    };
    CLEANUP(job_monitor_free) struct job_monitor monitor = {&context->table, &own_job};
    CLEANUP(subprocess_result_free) struct subprocess_result srun = {};
    struct subprocess subprocess = {.poll = poll_job, .context = &monitor};
    struct error error;
    bool has_srun_run =
        prepare_own_job(&context->table, &own_job, &error) &&
        run_own_job_command(&own_job, "srun", &arguments, subprocess, &srun, &error);
    end_preemption_guard(&own_job);
    return has_srun_run ? interpret_srun_result(&srun, &monitor)
                        : create_refused_result(error.message);
}

void probe_result_free(struct probe_result *result)
{
    free(result->output);
    free(result->error_text);
}

struct report run_probe_check(const struct admin_context *context, const struct probe_job *job)
{
    /* The plugin prints the report before the task's own output. */
    CLEANUP(probe_result_free)
    struct probe_result result =
        run_probe_job(context, job, (const char *const[]){"/bin/true", nullptr});
    /* A site's TaskProlog or TaskEpilog may print text around the report. */
    const char *report_start = strchr(result.output, '{');
    struct report report;
    struct error error;
    if (report_start && report_parse_prefix(report_start, &report, &error))
        return report;
    AUTO_FREE char *summary = nullptr;
    if (is_command_interrupted())
        summary = xstrdup("interrupted");
    else if (result.outcome != PROBE_STARTED)
        summary = xstrdup(result.error_text);
    else
        summary = xformat("the job was not checked: %s",
                          report_start && !*result.error_text ? error.message : result.error_text);
    report = create_empty_report(VERDICT_UNKNOWN, summary);
    report.header.nodelist = hostlist_compress(job->nodes);
    report.is_job_refused = result.outcome == PROBE_REFUSED;
    return report;
}
