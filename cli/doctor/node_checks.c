/* Doctor's checks of what the service user needs on a GPU node. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "common/clock.h"
#include "common/framing.h"
#include "common/run_as_user.h"
#include "policy/config/env_file.h"
#include "runner/protocol/jit_cache.h"
#include "runner/protocol/worker_environment.h"
#include "runner/protocol/worker_messages.h"

#define DEVICE_PATTERN "/dev/{nvidia{[0-9]*,ctl,-uvm},infiniband/uverbs*}"

/* For each child process, as a driver or a file system may hang. */
static constexpr double CHILD_TIMEOUT_SECONDS = 20;
enum { BYTES_PER_KIB = 1024 };

/* A user task that fails for the first device that the user may not open. */
static bool test_device_access(const void *, struct error *error)
{
    CLEANUP(globfree) glob_t devices = {};
    glob(DEVICE_PATTERN, GLOB_BRACE, nullptr, &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++)
        if (access(devices.gl_pathv[i], R_OK | W_OK) != 0 && errno == EACCES)
            return error_set_code(error, errno, "%s", devices.gl_pathv[i]);
    return true;
}

static void check_devices(struct doctor_findings *findings, const struct user_credentials *user)
{
    struct error error;
    if (run_as_user(user, &(struct user_task){test_device_access},
                    clock_now() + CHILD_TIMEOUT_SECONDS, &error))
        add_ok_finding(findings, "GPU access", SERVICE_USER " may open each GPU and NIC");
    else
        add_error_finding(findings, "GPU access", "add " SERVICE_USER " to the device's group",
                          "%s", error.message);
}

/* Starts a worker as `user` with the site's `variables`, as a check would, and makes it load the
 * libraries without using a GPU. */
[[nodiscard]] static bool load_libraries_in_worker(const struct user_credentials *user,
                                                   const struct strings *variables,
                                                   struct error *error)
{
    char path[PATH_MAX], *gpu_index = "0";
    struct worker_config config = {
        .node_name = or_empty(getenv("SLURMD_NODENAME")),
        .gpu_indexes = {&gpu_index, 1},
        .environment = *variables,
    };
    CLEANUP(strings_free)
    struct strings environment = build_worker_environment(&config, 0, (struct start_options){});
    struct child_options options = {
        .path = get_sibling_path(nullptr, BIN_TO_PRIVATE "/nccl-check-worker", path),
        .environment = environment.items,
        .user = user,
        .output_fd = STDERR_FILENO,
    };
    double deadline = clock_now() + CHILD_TIMEOUT_SECONDS;
    struct child_process worker;
    if (!start_child(&worker, &options, error))
        return false;
    struct worker_request request = {.type = WORKER_REQUEST_LOAD};
    CLEANUP(worker_message_free) struct worker_message reply = {};
    bool has_replied =
        send_message(worker.socket_fd, &worker_request_schema, &request, nullptr, deadline,
                     error) &&
        receive_message(worker.socket_fd, &worker_message_schema, &reply, nullptr, deadline, error);
    kill_child(&worker, deadline);
    if (!has_replied)
        return error_wrap(error, "%s does not respond", options.path);
    return reply.type == WORKER_MESSAGE_PROGRESS || error_set(error, "%s", or_empty(reply.detail));
}

static void check_libraries(struct doctor_findings *findings, const struct user_credentials *user,
                            const struct settings *settings)
{
    CLEANUP(strings_free) struct strings variables = {};
    struct error error;
    if (!expand_environment(&settings->environment, &variables, &error))
        add_error_finding(findings, "EnvFile", "every GPU node needs the file", "%s",
                          error.message);
    else if (!load_libraries_in_worker(user, &variables, &error))
        add_error_finding(
            findings, "libraries",
            "install it, or set its directory with #NcclCheck Env=LD_LIBRARY_PATH=DIR", "%s",
            error.message);
    else
        add_ok_finding(findings, "libraries", "NCCL, CUDA and NVML load");
}

/* A user task that fails unless the user may create files in the directory `path`. */
static bool test_directory_access(const void *path, struct error *error)
{
    return access(path, W_OK | X_OK) == 0 || error_set(error, "%s", strerror(errno));
}

static bool is_memory_file_system(const char *path)
{
    struct statfs file_system;
    return statfs(path, &file_system) == 0 &&
           (file_system.f_type == TMPFS_MAGIC || file_system.f_type == (long)RAMFS_MAGIC);
}

/* Creates the directory `path` of the directive `key` if it is missing, as the gate would. */
static void check_directory(struct doctor_findings *findings, const struct user_credentials *user,
                            const char *key, const char *path, bool must_persist)
{
    struct user_task task = {test_directory_access, path, .directories = {path}};
    struct error error;
    if (!run_as_user(user, &task, clock_now() + CHILD_TIMEOUT_SECONDS, &error))
        add_error_finding(findings, key,
                          "create the directory, and make " SERVICE_USER " its owner",
                          SERVICE_USER " cannot write in %s: %s", path, error.message);
    else if (must_persist && is_memory_file_system(path))
        add_warning_finding(
            findings, key, "set a directory on shared storage with #NcclCheck StateDir=DIR",
            "%s is in memory, so a reboot deletes the history and the baselines", path);
    else
        add_ok_finding(findings, key, "%s", path);
}

/* A user task that fails if the workers would not use the JIT cache. */
static bool test_jit_cache(const void *, struct error *error)
{
    AUTO_FREE char *setting = format_jit_cache_setting(JIT_CACHE_DIRECTORY);
    return test_directory_access(JIT_CACHE_DIRECTORY, error) &&
           (ends_with(setting, JIT_CACHE_DIRECTORY) ||
            error_set(error, "it is a link, or another user owns it or may write in it"));
}

static void check_jit_cache(struct doctor_findings *findings, const struct user_credentials *user)
{
    create_jit_cache_directory(JIT_CACHE_DIRECTORY, user);
    struct error error;
    if (run_as_user(user, &(struct user_task){test_jit_cache}, clock_now() + CHILD_TIMEOUT_SECONDS,
                    &error))
        add_ok_finding(findings, "JIT cache", JIT_CACHE_DIRECTORY);
    else
        add_warning_finding(findings, "JIT cache",
                            "make it a directory of " SERVICE_USER " with mode 700, in case NCCL "
                            "lacks machine code for the GPU",
                            JIT_CACHE_DIRECTORY " is not used: %s", error.message);
}

/* Tries to remove the limit, as the gate does. */
static void check_memlock_limit(struct doctor_findings *findings)
{
    struct rlimit limit = {};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_max == RLIM_INFINITY ||
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0)
        add_ok_finding(findings, "memlock", "the check can lock memory without limit");
    else
        add_warning_finding(findings, "memlock", "set LimitMEMLOCK=infinity for slurmd",
                            "at most %llu KiB can be locked, which is too little for RDMA",
                            (unsigned long long)limit.rlim_max / BYTES_PER_KIB);
}

static void check_configured_paths(struct doctor_context *context,
                                   const struct user_credentials *user)
{
    struct doctor_findings *findings = &context->findings;
    CLEANUP(settings_free)
    struct settings settings = config_resolve_settings(&context->conf, or_empty(context->partition),
                                                       DOCTOR_JOB_NODE_COUNT);
    check_libraries(findings, user, &settings);
    check_directory(findings, user, "StateDir", settings.state_dir, true);
    if (settings.metrics_dir)
        check_directory(findings, user, "MetricsDir", settings.metrics_dir, false);
    struct error error;
    if (settings.on_drain_program && !validate_on_drain_program(settings.on_drain_program, &error))
        add_error_finding(findings, "OnDrain", "every GPU node needs the program", "%s: %s",
                          settings.on_drain_program, error.message);
}

void check_local_node(struct doctor_context *context)
{
    struct doctor_findings *findings = &context->findings;
    CLEANUP(user_credentials_free) struct user_credentials user = {};
    struct error error;
    if (!find_service_user(&user, &error)) {
        add_error_finding(findings, "service user", "add it with useradd --system " SERVICE_USER,
                          "%s", error.message);
        return;
    }
    if (geteuid() != 0) {
        add_warning_finding(findings, "service user", "run this as root on a GPU node",
                            "only root can test the permissions of " SERVICE_USER);
        return;
    }
    add_ok_finding(findings, "service user", SERVICE_USER " has uid %u", user.uid);
    check_devices(findings, &user);
    check_configured_paths(context, &user);
    check_jit_cache(findings, &user);
    check_memlock_limit(findings);
}
