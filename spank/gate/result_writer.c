/* Writes results as the job's owner or as the service user. */
#include "spank/gate/result_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/run_as_user.h"
#include "policy/action/slurm_comment.h"
#include "policy/history/prometheus.h"
#include "policy/history/store.h"
#include "policy/report/report_update.h"
#include "runner/protocol/job_state.h"
#include "spank/gate/switch_store.h"

enum { NANOSECONDS_PER_SECOND = 1000000000, COMMENT_TIMEOUT_NANOSECONDS = 300000000 };

struct comment_update {
    job_info_t job; /* only its ids are valid */
    char *comment;
};

/* Takes ownership of `argument`, a struct comment_update. */
static void *send_comment_update(void *argument)
{
    AUTO_FREE struct comment_update *update = argument;
    AUTO_FREE char *comment = update->comment;
    struct error error;
    if (!set_job_admin_comment(&update->job, comment, &error))
        log_warning("AdminComment: %s", error.message);
    return nullptr;
}

/* slurmctld may block on an update for seconds while it waits for slurmdbd, and applies it whether
 * or not the caller waits. Nothing depends on the comment, so the job waits only briefly. */
void write_job_comment(const struct controller_state *controller, const struct job_comment *comment)
{
    const job_info_t *info = controller->job_record.info;
    if (!controller->job->settings.writes_comments || is_comment_foreign_json(info->admin_comment))
        return;
    struct comment_update *update = xcalloc(1, sizeof *update);
    update->job = *info;
    update->comment = format_slurm_comment(info->admin_comment, &job_comment_schema, comment);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += COMMENT_TIMEOUT_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS_PER_SECOND;
    deadline.tv_nsec %= NANOSECONDS_PER_SECOND;
    pthread_t thread;
    if (pthread_create(&thread, nullptr, send_comment_update, update) != 0)
        send_comment_update(update);
    else if (pthread_timedjoin_np(thread, nullptr, &deadline) != 0)
        pthread_detach(thread);
}

struct owner_file {
    const char *path, *text;
    int open_flag; /* O_TRUNC or O_APPEND */
};

/* Writes a struct owner_file in place, as the shell's > and >> do. */
static bool write_owner_file(const void *context, struct error *error)
{
    const struct owner_file *file = context;
    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "it is not a regular file");
    int fd = open(file->path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | file->open_flag, 0644);
    if (fd < 0)
        return error_set(error, "%s", strerror(errno));
    bool is_written = write_text(fd, file->text, error);
    if (close(fd) != 0 && is_written)
        return error_set_code(error, errno, "close");
    return is_written;
}

[[nodiscard]] static bool write_as_owner(const struct job_context *job,
                                         const struct owner_file *file, struct error *error)
{
    CLEANUP(user_credentials_free) struct user_credentials owner = {};
    return find_user_by_id(job->uid, job->gid, &owner, error) &&
           run_as_user(&owner, &(struct user_task){write_owner_file, file},
                       clock_now() + job->deadlines.cleanup_step_seconds, error);
}

static void write_owner_report(const struct controller_state *controller, struct report *report)
{
    const char *name = controller->job->options.report_path;
    const job_info_t *info = controller->job_record.info;
    if (!name || (*name != '/' && !info))
        return;
    AUTO_FREE char *path = *name == '/' ? xstrdup(name) : xformat("%s/%s", info->work_dir, name);
    AUTO_FREE char *text = format_report_file(report);
    struct error error;
    if (!write_as_owner(controller->job, &(struct owner_file){path, text, O_TRUNC}, &error))
        report_add_note(report, "cannot write the report to %s: %s", path, error.message);
}

/* Reports and histories name jobs and their nodes, which PrivateData=jobs hides from other users. A
 * failure here is reported when the file is written. */
static void prepare_state_subdirectory(const struct job_context *job, const char *name)
{
    AUTO_FREE char *path = xformat("%s/%s", job->settings.state_dir, name);
    struct stat status;
    mkdir(path, 0755);
    if (job->are_jobs_private && stat(path, &status) == 0 && (status.st_mode & S_IRWXO))
        chmod(path, status.st_mode & ALLPERMS & ~(mode_t)S_IRWXO);
}

struct site_report {
    const struct job_context *job;
    const char *path, *text;
};

static bool write_site_report(const void *context, struct error *error)
{
    const struct site_report *report = context;
    prepare_state_subdirectory(report->job, REPORT_SUBDIRECTORY);
    return replace_file(report->path, report->text, 0644, WRITE_CACHED, error);
}

char *format_site_report_path(const struct job_context *job)
{
    return format_report_path(job->settings.state_dir, job->id, job->restart_count,
                              job->is_epilog ? job->nodelist : nullptr);
}

void write_reports(const struct controller_state *controller, struct report *report)
{
    const struct job_context *job = controller->job;
    write_owner_report(controller, report);
    AUTO_FREE char *path = format_site_report_path(job);
    AUTO_FREE char *text = format_report_file(report);
    struct user_task task = {
        write_site_report, &(struct site_report){job, path, text}, {job->settings.state_dir}};
    struct error error;
    if (!run_as_service_user(&task, clock_now() + job->deadlines.cleanup_step_seconds, &error))
        log_error("cannot store the report: %s", error.message);
    if (job->probe && !replace_file(get_job_path(job->id, PROBE_REPORT_FILE).text, text, 0600,
                                    WRITE_CACHED, &error))
        log_error("%s", error.message);
}

[[nodiscard]] static bool write_metrics(const struct settings *settings, const char *node_name,
                                        struct error *error)
{
    CLEANUP(history_free) struct history history = {};
    if (!read_history(settings->state_dir, node_name, &history, error))
        return false;
    AUTO_FREE char *path = xformat("%s/nccl-check.prom", settings->metrics_dir);
    AUTO_FREE char *text = format_prometheus_metrics(&history);
    return replace_file(path, text, 0644, WRITE_CACHED, error);
}

struct history_update {
    const struct job_context *job;
    const struct history_entry *entry;
};

static bool apply_history_update(const void *context, struct error *error)
{
    const struct history_update *update = context;
    const struct settings *settings = &update->job->settings;
    const char *node_name = get_own_node_name(update->job);
    prepare_state_subdirectory(update->job, HISTORY_SUBDIRECTORY);
    CLEANUP(switch_cache_free) struct switch_cache switches = load_switch_cache();
    return append_history_entry(settings->state_dir, node_name, update->entry, error) &&
           (!settings->metrics_dir || write_metrics(settings, node_name, error)) &&
           publish_switches(settings->state_dir, node_name, &switches, error);
}

void write_node_history(const struct job_context *job, const struct history_entry *entry,
                        double deadline)
{
    struct user_task task = {apply_history_update,
                             &(struct history_update){job, entry},
                             {job->settings.state_dir, job->settings.metrics_dir}};
    struct error error;
    if (!run_as_service_user(&task, deadline, &error))
        log_error("history: %s", error.message);
}

void append_to_job_output(const struct controller_state *controller, const char *text)
{
    job_info_t *info = controller->job_record.info;
    char path[PATH_MAX] = "";
    if (info->std_err)
        slurm_get_job_stderr(path, sizeof path, info);
    else
        slurm_get_job_stdout(path, sizeof path, info);
    /* Older releases leave some patterns unexpanded, and that file is not the job's. */
    if (strchr(path, '%'))
        return;
    AUTO_FREE char *line = xformat("%s\n", text);
    /* The file is often /dev/null, and the text is in the AdminComment and the report too. */
    struct error ignored_error;
    (void)write_as_owner(controller->job, &(struct owner_file){path, line, O_APPEND},
                         &ignored_error);
}
