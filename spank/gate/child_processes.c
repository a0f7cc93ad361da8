/* Starts and stops the runner and the PMIx server. */
#include "spank/gate/child_processes.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/framing.h"
#include "common/log.h"
#include "common/run_as_user.h"
#include "runner/protocol/jit_cache.h"
#include "runner/protocol/job_state.h"
#include "runner/protocol/runner_messages.h"
#include "spank/gate/confinement.h"
#include "spank/gate/switch_discovery.h"

#define SCRATCH_DIRECTORY "scratch"

enum { OUTPUT_EXCERPT_BYTES = 256 };

/* The whole environment of both children. By default PMIx maps the machine's hardware, which is
 * slow on a large node and not needed here, and shares its data through files. */
static char *const child_environment[] = {
    "HWLOC_SYNTHETIC=pu:1",
    "HWLOC_PLUGINS_PATH=/nonexistent",
    "PMIX_MCA_gds=hash",
    "PMIX_MCA_psec=native",
    nullptr,
};

/* RDMA pins memory, and NCCL opens many sockets. slurmd's limits may be lower than a job's. */
static void raise_resource_limits(void)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    struct rlimit file_limit;
    if (getrlimit(RLIMIT_NOFILE, &file_limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){file_limit.rlim_max, file_limit.rlim_max});
}

static void send_runner_config(const struct child_process *runner, const struct job_context *job)
{
    CLEANUP(runner_config_free)
    struct runner_config config = create_runner_config(
        RUNNER_PARENT_GATE, &job->settings, get_own_node_name(job), &job->gpus, &job->environment);
    config.job_id = job->id;
    config.timeout = job->deadlines.rounds_seconds;
    config.elapsed_seconds = clock_now() - job->start_time;
    struct error error;
    /* This fails only if the runner has exited, which the relay reports with its wait status. */
    if (!send_message(runner->socket_fd, &runner_config_schema, &config, nullptr,
                      job->start_time + job->deadlines.join_seconds, &error))
        log_warning("cannot configure the runner: %s", error.message);
}

static bool start_runner(struct child_processes *children, const struct job_context *job,
                         const struct user_credentials *user, struct error *error)
{
    char path[PATH_MAX];
    struct child_options options = {
        .path = get_sibling_path(nullptr, "nccl-check-runner", path),
        .environment = child_environment,
        .user = user,
        .output_fd = children->output_fd,
        /* NCCL fails if users have filled /dev/shm, and a killed worker leaves files there. */
        .has_private_shared_memory = true,
    };
    create_jit_cache_directory(JIT_CACHE_DIRECTORY, user);
    if (!start_child(&children->runner, &options, error))
        return false;
    send_runner_config(&children->runner, job);
    return true;
}

static bool start_pmix_server(struct child_processes *children, const struct job_context *job,
                              const struct user_credentials *user, struct error *error)
{
    struct job_path scratch_path = get_job_path(job->id, SCRATCH_DIRECTORY);
    if (mkdir(scratch_path.text, 0700) != 0 || chown(scratch_path.text, user->uid, user->gid) != 0)
        return error_set_code(error, errno, "cannot create %s", scratch_path.text);
    char path[PATH_MAX];
    struct child_options options = {
        .path = get_sibling_path(nullptr, "nccl-check-pmix", path),
        .argument = scratch_path.text,
        .environment = child_environment,
        .user = user,
        .output_fd = children->output_fd,
    };
    return start_child(&children->pmix_server, &options, error);
}

bool start_children(struct child_processes *children, const struct job_context *job,
                    struct error *error)
{
    if (children->was_start_attempted)
        return true;
    children->was_start_attempted = true;
    const char *node_name = get_own_node_name(job);
    if (job->environment_error)
        return error_set(error, "%s: %s", node_name, job->environment_error);
    CLEANUP(user_credentials_free) struct user_credentials user = {};
    if (!find_service_user(&user, error))
        return error_set(error, "%s: %s; add it with useradd --system", node_name, error->message);
    children->output_fd = memfd_create("nccl-check", MFD_CLOEXEC);
    /* Workers outlive the runner briefly, and must then become our children for reap_children(). */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    raise_resource_limits();
    if (job->has_specialized_resources && !job->is_run_in_job)
        leave_specialized_resources();
    children->discovery = start_switch_discovery(job);
    return (start_runner(children, job, &user, error) &&
            start_pmix_server(children, job, &user, error)) ||
           error_wrap(error, "%s", node_name);
}

const char *get_child_name(const struct child_processes *children,
                           const struct child_process *child)
{
    return child == &children->runner ? "runner" : "PMIx server";
}

struct error reap_failed_child(struct child_processes *children, struct child_process *child,
                               const struct job_context *job)
{
    int wait_status = kill_child(child, clock_now() + job->deadlines.cleanup_step_seconds);
    char output[OUTPUT_EXCERPT_BYTES] = "";
    bool has_output = pread(children->output_fd, output, sizeof output - 1, 0) > 0;
    struct error error;
    error_format(&error, "%s: the %s %s%s%.*s", get_own_node_name(job),
                 get_child_name(children, child), format_wait_status(wait_status).text,
                 has_output ? ": " : "", (int)strcspn(output, "\n"), output);
    return error;
}

void kill_children(struct child_processes *children)
{
    kill_child(&children->runner, 0);
    kill_child(&children->pmix_server, 0);
    kill_switch_discovery(&children->discovery);
}

void reap_children(const struct job_context *job, double deadline)
{
    while (wait_for_exit(-1, deadline) != WAIT_STATUS_TIMEOUT)
        continue;
    remove_job_files(job->id, SCRATCH_DIRECTORY);
}
