/* Builds and runs the sbatch and srun command lines of nccl-check's own jobs. */
#include "spank/client/own_job.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/run_as_user.h"
#include "policy/config/deadlines.h"
#include "spank/client/hostlist.h"
#include "spank/client/job_policy.h"

/* Without a timeout, sbatch retries for minutes while the queue is full. */
static constexpr double SUBMIT_TIMEOUT_SECONDS = 12;
/* A check may take at most half of its job's time limit. */
static constexpr double TIME_LIMIT_TO_PROLOG_RATIO = 2;
/* How long a preemption guard's reservation lasts after the latest end of its job. */
enum { GUARD_MARGIN_SECONDS = 60 };
/* The value of --priority=TOP. */
static constexpr uint32_t TOP_PRIORITY = NO_VAL - 1;
/* The lowest, as 0 holds a job. */
static constexpr uint32_t BACKGROUND_PRIORITY = 1;

bool find_job_owner(const struct settings *settings, struct user_credentials *owner,
                    struct error *error)
{
    *owner = (struct user_credentials){};
    return !settings->job_user || find_user_by_name(settings->job_user, owner, error) ||
           error_set(error, "JobUser=%s: this machine has no such user", settings->job_user);
}

int compute_time_limit_minutes(const struct settings *settings)
{
    double prolog_seconds = compute_max_prolog_seconds(settings->timeout_seconds);
    return (int)ceil(TIME_LIMIT_TO_PROLOG_RATIO * prolog_seconds / SECONDS_PER_MINUTE);
}

/* Returns the seconds from now until `job` has ended at the latest. */
static int get_max_seconds_until_end(const struct own_job *job)
{
    return job->wait_seconds + SECONDS_PER_MINUTE * job->time_limit_minutes;
}

[[nodiscard]] static bool start_preemption_guard(const struct node_table *table,
                                                 struct own_job *job, struct error *error)
{
    /* Slurm may first have to power up a node, which takes up to ResumeTimeout. */
    time_t end_time = time(nullptr) + get_max_seconds_until_end(job) + GUARD_MARGIN_SECONDS +
                      slurm_conf_lock()->resume_timeout;
    slurm_conf_unlock();
    if (!create_preemption_guard(table, job->required_nodes, job->settings->job_user, end_time,
                                 &job->guard, error))
        return false;
    bool must_wait = *job->guard.dependency || job->begin_delay_seconds > 0;
    if (must_wait && can_jobs_bypass_guard(table, job->required_nodes))
        return error_set(error, "it would wait for nodes in a reservation with Flags=MAINT, and "
                                "could preempt a job that starts there meanwhile");
    return true;
}

bool prepare_own_job(const struct node_table *table, struct own_job *job, struct error *error)
{
    const partition_info_t *partition = find_partition(table->partitions, job->partition);
    job->time_limit_minutes = compute_time_limit_minutes(job->settings);
    if (partition && partition->max_time < (uint32_t)job->time_limit_minutes)
        job->time_limit_minutes = (int)MAX(partition->max_time, 1);
    if (!find_job_owner(job->settings, &job->owner, error))
        return false;
    job->is_root_disabled =
        job->owner.uid == 0 && partition && (partition->flags & PART_FLAG_NO_ROOT);
    bool needs_guard =
        job->required_nodes->count > 0 && can_partition_preempt(table, job->partition);
    return !needs_guard || start_preemption_guard(table, job, error);
}

void end_preemption_guard(const struct own_job *job)
{
    struct error error;
    if (job->guard.reservation && !end_reservation(job->guard.reservation, &error))
        log_error("%s", error.message);
}

void own_job_free(struct own_job *job)
{
    user_credentials_free(&job->owner);
    preemption_guard_free(&job->guard);
}

/* Adds --OPTION=VALUE, unless `value` is null or empty. */
static void add_option(struct strings *arguments, const char *option, const char *value)
{
    if (value && *value)
        strings_add(arguments, xformat("--%s=%s", option, value));
}

static void add_job_options(struct strings *arguments, const struct own_job *job)
{
    static const char *const fixed_options[] = {"--exclusive", "--ntasks-per-node=1", "--chdir=/",
                                                "--propagate=NONE"};
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++)
        strings_add(arguments, xstrdup(fixed_options[i]));
    AUTO_FREE char *hostlist = hostlist_compress(job->required_nodes);
    AUTO_FREE char *gres = format_node_gpu_gres(job->template_node);
    add_option(arguments, "job-name", job->name);
    add_option(arguments, "partition", job->partition);
    add_option(arguments, "account", job->settings->job_account);
    add_option(arguments, "qos", job->settings->job_qos);
    add_option(arguments, "nodelist", hostlist);
    AUTO_FREE char *excluded =
        job->excluded_nodes ? hostlist_compress(job->excluded_nodes) : nullptr;
    add_option(arguments, "exclude", excluded);
    add_option(arguments, "gres", gres);
    add_option(arguments, "reservation",
               job->guard.reservation ? job->guard.reservation : job->reservation);
    add_option(arguments, "dependency", job->guard.dependency);
    if (job->owner.uid == 0)
        strings_add(arguments, job->is_background ? xformat("--priority=%u", BACKGROUND_PRIORITY)
                                                  : xstrdup("--priority=TOP"));
    strings_add(arguments,
                xformat("--nodes=%d", job->required_nodes->count + job->extra_node_count));
    strings_add(arguments, xformat("--time=%d", job->time_limit_minutes));
    if (*SPAN_BLOCKS_OPTION && job->extra_node_count == 0)
        strings_add(arguments, xstrdup(SPAN_BLOCKS_OPTION));
}

/* Returns this process's environment, null-terminated, without the variables that would make the
 * job a step of another job or change its request. */
static struct strings build_environment(const struct own_job *job)
{
    static const char excluded_pattern[] =
        "@(SLURM_!(CONF=*|CONF_SERVER=*)|?(_)SLURM_SPANK_*|@(SRUN|SBATCH|SPANK|NCCL_CHECK)_*)";
    struct strings environment = {};
    for (char **assignment = environ; *assignment; assignment++)
        if (fnmatch(excluded_pattern, *assignment, FNM_EXTMATCH) != 0)
            strings_add(&environment, xstrdup(*assignment));
    if (job->environment_assignment)
        strings_add(&environment, xstrdup(job->environment_assignment));
    strings_add(&environment, nullptr);
    return environment;
}

bool run_own_job_command(const struct own_job *job, const char *command,
                         const struct strings *extra_arguments, struct subprocess subprocess,
                         struct subprocess_result *result, struct error *error)
{
    CLEANUP(strings_free) struct strings arguments = {};
    CLEANUP(strings_free) struct strings environment = build_environment(job);
    strings_add(&arguments, format_slurm_command(command));
    add_job_options(&arguments, job);
    for (int i = 0; i < extra_arguments->count; i++)
        strings_add(&arguments, xstrdup(extra_arguments->items[i]));
    strings_add(&arguments, nullptr);
    subprocess.arguments = (const char *const *)arguments.items;
    subprocess.environment = environment.items;
    subprocess.user = job->owner.uid != 0 ? &job->owner : nullptr;
    subprocess.captures_stderr = true;
    return run_subprocess(&subprocess, result, error);
}

char *extract_slurm_errors(const struct own_job *job, const char *stderr_text)
{
    static const char error_marker[] = "error: ";
    CLEANUP(strings_free) struct strings lines = strings_split(stderr_text, "\n");
    CLEANUP(strings_free) struct strings messages = {};
    for (int i = 0; i < lines.count; i++) {
        const char *marker = strstr(lines.items[i], error_marker);
        if (marker && !strings_contain(&messages, marker + strlen(error_marker)))
            strings_add(&messages, xstrdup(marker + strlen(error_marker)));
    }
    char *text = strings_join(messages.count > 0 ? &messages : &lines, "; ");
    /* Slurm's message for this case is only "Invalid user id". */
    if (job->is_root_disabled)
        xappend(&text, " (DisableRootJobs=YES; set JobUser)");
    return text;
}

static void set_job_priority(const struct own_job *job, const job_info_t *info, uint32_t priority)
{
    bool is_held = info->priority == 0;
    if (job->owner.uid == 0 || get_job_base_state(info) != JOB_PENDING || is_held)
        return;
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    update.priority = priority;
    struct error error;
    if (!update_job(info, &update, &error))
        log_warning("%s", error.message);
}

void raise_job_priority(const struct own_job *job, const job_info_t *info)
{
    set_job_priority(job, info, TOP_PRIORITY);
}

static bool is_before_deadline(const char *, void *deadline)
{
    return clock_now() < *(const double *)deadline;
}

[[nodiscard]] static bool run_sbatch(const struct own_job *job, uint32_t *job_id,
                                     struct error *error)
{
    CLEANUP(strings_free)
    struct strings arguments =
        strings_split("--parsable --no-requeue --output=/dev/null --wrap=true", " ");
    if (job->begin_delay_seconds > 0)
        strings_add(&arguments, xformat("--begin=now+%d", job->begin_delay_seconds));
    strings_add(&arguments, xformat("--deadline=now+%d", get_max_seconds_until_end(job)));
    double deadline = clock_now() + SUBMIT_TIMEOUT_SECONDS;
    struct subprocess subprocess = {.poll = is_before_deadline, .context = &deadline};
    CLEANUP(subprocess_result_free) struct subprocess_result result = {};
    if (!run_own_job_command(job, "sbatch", &arguments, subprocess, &result, error))
        return false;
    *job_id = (uint32_t)strtoul(result.stdout_text, nullptr, 10);
    if (*job_id != 0)
        return true;
    AUTO_FREE char *messages = extract_slurm_errors(job, result.stderr_text);
    return error_set(error, "%s", *messages ? messages : "sbatch timed out");
}

bool submit_own_job(const struct node_table *table, const struct own_job *job,
                    struct job_record *record, struct error *error)
{
    uint32_t job_id;
    if (!run_sbatch(job, &job_id, error))
        return false;
    if (load_job(job_id, record, error) && verify_job_policy(table, record->info, error)) {
        set_job_priority(job, record->info,
                         job->is_background ? BACKGROUND_PRIORITY : TOP_PRIORITY);
        return true;
    }
    struct error cancel_error;
    if (!cancel_job(&(job_info_t){.job_id = job_id, .array_task_id = NO_VAL}, &cancel_error))
        error_format(error, "%s; %s", error->message, cancel_error.message);
    return false;
}
