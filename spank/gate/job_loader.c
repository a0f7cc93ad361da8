/* Reads the job's variables and settings, and chooses the level of its check. */
#include "spank/gate/job_loader.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/gpu_devices.h"
#include "common/log.h"
#include "runner/protocol/epilog_state.h"
#include "runner/protocol/job_state.h"
#include "spank/client/hostlist.h"
#include "spank/client/own_job.h"
#include "spank/gate/check_preparation.h"

static uint32_t get_numeric_variable(const char *name)
{
    return (uint32_t)strtoul(get_variable(name), nullptr, 10);
}

static bool is_job_owner_trusted(const struct job_context *job)
{
    CLEANUP(user_credentials_free) struct user_credentials job_user = {};
    struct error error;
    /* Without the variable, `job->uid` is 0 by default and does not mean root. */
    return getenv("SLURM_JOB_UID") &&
           (job->uid == 0 ||
            (find_job_owner(&job->settings, &job_user, &error) && job->uid == job_user.uid));
}

/* An invalid request is left zeroed, so the job drains nothing. */
static void load_probe_request(struct job_context *job, const char *text)
{
    job->probe = xcalloc(1, sizeof *job->probe);
    struct error error;
    if (!parse_probe_request(text, job->probe, &error))
        set_precondition_failure(job, VERDICT_UNKNOWN, error.message);
    job->is_measure_only = !job->probe->may_drain;
    if (!job->probe->thresholds)
        return;
    threshold_list_free(&job->settings.thresholds);
    job->settings.thresholds = threshold_list_copy(job->probe->thresholds);
    job->settings.uses_baselines = false;
    job->settings.max_age_seconds = 0;
}

static void load_retest_state(struct job_context *job, const char *text)
{
    struct retest_state state;
    struct error error;
    job->is_check_requested = true;
    if (!schema_parse(&retest_state_schema, text, strlen(text), &state, &error)) {
        error_prepend(&error, "cannot parse the retest state");
        set_precondition_failure(job, VERDICT_UNKNOWN, error.message);
        return;
    }
    job->retest = xmemdup(&state, sizeof state);
}

/* Any user can set these variables, so they count only in a job of root or JobUser. */
static void load_trusted_variables(struct job_context *job)
{
    const char *retest_text = get_variable("SPANK_" RETEST_VARIABLE);
    const char *probe_text = get_variable("SPANK_" PROBE_VARIABLE);
    if (job->is_epilog || !(*retest_text || *probe_text) || !is_job_owner_trusted(job))
        return;
    if (*retest_text)
        load_retest_state(job, retest_text);
    if (*probe_text)
        load_probe_request(job, probe_text);
}

static enum level choose_epilog_level(const struct job_context *job)
{
    enum epilog_mode mode = job->settings.epilog_mode;
    bool is_enabled = mode == EPILOG_ALWAYS || (mode == EPILOG_FAILED && job->has_failed);
    return is_enabled && job->gpus.count > 0 ? LEVEL_QUICK : LEVEL_OFF;
}

static enum level choose_prolog_level(const struct job_context *job)
{
    if (job->retest)
        return LEVEL_QUICK;
    if (job->probe)
        return job->options.is_any_given ? job->options.level : LEVEL_OFF;
    enum level site_level = job->gpus.count > 0 ? job->settings.prolog_level : LEVEL_OFF;
    if (!job->options.is_any_given)
        return site_level;
    return job->settings.allow_off ? job->options.level : MAX(job->options.level, site_level);
}

static bool has_prolog_directive(const struct slurm_conf *conf)
{
    for (int i = 0; i < conf->directive_count; i++)
        if (directive_has_key(&conf->directives[i], "Prolog"))
            return true;
    return false;
}

static enum level choose_level(const struct job_context *job, const struct slurm_conf *conf)
{
    if (job->is_epilog)
        return choose_epilog_level(job);
    enum level level = choose_prolog_level(job);
    /* The invalid line may be the one that enables the check, so the check runs to report the
     * error. */
    if (conf->errors.count > 0 && job->gpus.count > 0 && !job->options.is_any_given &&
        has_prolog_directive(conf))
        return MAX(level, LEVEL_QUICK);
    return level;
}

/* `node_count` is that of the whole job, also in the epilog. */
static void load_configuration(struct job_context *job, int node_count)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {};
    config_load(&conf, slurm_conf_get_default_path());
    job->has_no_gres = conf.errors.count == 0 && !slurm_conf_has_gpu_gres(&conf);
    if (job->has_no_gres && job->gpus.count == 0)
        job->gpus = list_installed_gpus();
    job->settings = config_resolve_settings(&conf, job->partition, node_count);
    load_trusted_variables(job);
    job->level = choose_level(job, &conf);
    if (job->level != LEVEL_OFF)
        prepare_check(job, &conf);
    else if (conf.errors.count > 0)
        log_warning("%s", conf.errors.items[0]);
    else if (has_precondition_failure(job))
        log_warning("%s", job->precondition_failure.summary);
}

static void load_prolog_context(struct job_context *job)
{
    job->restart_count = (int)get_numeric_variable("SLURM_JOB_RESTART_COUNT");
    job->partition = get_variable("SLURM_JOB_PARTITION");
    job->nodelist = get_variable("SLURM_NODELIST");
    job->nodes = hostlist_expand(job->nodelist);
    job->rank = strings_find(&job->nodes, get_variable("SLURMD_NODENAME"));
    job->gpus = strings_split(get_variable("SLURM_JOB_GPUS"), ",");
    job->is_from_srun = *get_variable("SPANK_" FROM_SRUN_VARIABLE);
    job->options = job_options_read_environment();
    job->is_check_requested = job_options_request_check(&job->options);
    load_configuration(job, job->nodes.count);
}

static bool was_stopped_in_prolog(uint32_t job_id)
{
    CLEANUP(job_result_free) struct job_result result = {};
    struct error error;
    return read_job_result(job_id, &result, &error) && result.blocks_tasks;
}

static void load_epilog_context(struct job_context *job)
{
    job->has_failed = get_numeric_variable("SLURM_JOB_EXIT_CODE") ||
                      get_numeric_variable("SLURM_JOB_DERIVED_EC") ||
                      access(get_job_path(job->id, TASK_FAILURE_FILE).text, F_OK) == 0;
    /* Such a job has just been checked, and has run nothing since. */
    if (was_stopped_in_prolog(job->id))
        return;
    CLEANUP(epilog_state_free) struct epilog_state state = {};
    struct error error;
    if (!read_epilog_state(job->id, &state, &error)) {
        if (error.code != ENOENT)
            log_error("cannot check the node after the job: %s", error.message);
        return;
    }
    job->restart_count = state.restart_count;
    job->partition = STEAL(state.partition);
    job->nodelist = get_variable("SLURMD_NODENAME");
    strings_add(&job->nodes, xstrdup(job->nodelist));
    job->gpus = STEAL(state.gpus);
    load_configuration(job, state.node_count);
}

void load_job_context(struct job_context *job, bool is_epilog)
{
    *job = (struct job_context){
        .start_time = clock_now(),
        .id = get_numeric_variable("SLURM_JOB_ID"),
        .uid = get_numeric_variable("SLURM_JOB_UID"),
        .gid = get_numeric_variable("SLURM_JOB_GID"),
        .is_epilog = is_epilog,
    };
    if (is_epilog)
        load_epilog_context(job);
    else
        load_prolog_context(job);
}

void save_epilog_state(const struct job_context *job)
{
    if (job->settings.epilog_mode == EPILOG_OFF || job->gpus.count == 0 || job->retest ||
        job->probe)
        return;
    /* It borrows from `job`, and is only read. */
    struct epilog_state state = {(char *)job->partition, job->restart_count, job->nodes.count,
                                 job->gpus};
    struct error error;
    if (!write_epilog_state(job->id, &state, &error))
        log_error("%s", error.message);
}
