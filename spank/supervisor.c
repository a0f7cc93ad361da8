/* Runs the gate under a deadline, and forwards its output. */
#include "spank/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "policy/config/job_options.h"
#include "runner/protocol/job_state.h"

#define LOG_PREFIX "nccl-check: "

enum { OUTPUT_BUFFER_BYTES = 8192 };
/* For LOG_PREFIX and a level's prefix. */
enum { MAX_PREFIX_BYTES = 32 };
/* Applies until the gate sets its own deadline, which it does once it has read slurm.conf. */
static constexpr double INITIAL_TIMEOUT_SECONDS = 5;
static constexpr double KILL_TIMEOUT_SECONDS = 1;
static constexpr double RESTART_DELAY_SECONDS = 2;

/* The gate's environment, besides the job options. Slurm sets these. A user controls only those
 * that start with SPANK_, and the gate validates them. */
static const char *const inherited_variables[] = {
    "SLURM_CONF",
    "SLURMD_NODENAME",
    "SLURM_JOB_ID",
    "SLURM_JOB_UID",
    "SLURM_JOB_GID",
    "SLURM_NODELIST",
    "SLURM_JOB_PARTITION",
    "SLURM_JOB_RESTART_COUNT",
    "SLURM_JOB_GPUS",
    "SLURM_JOB_EXIT_CODE",
    "SLURM_JOB_DERIVED_EC",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
    ("SPANK_" FROM_SRUN_VARIABLE),
    ("SPANK_" RETEST_VARIABLE),
    ("SPANK_" PROBE_VARIABLE),
};

struct gate_environment {
    char *items[COUNT_OF(inherited_variables) + JOB_OPTION_COUNT + 1]; /* point into `environ` */
    int count;
};

static void inherit_variable(struct gate_environment *environment, const char *name)
{
    char *value = getenv(name);
    if (value)
        environment->items[environment->count++] = value - strlen("=") - strlen(name);
}

static struct gate_environment build_gate_environment(void)
{
    struct gate_environment environment = {};
    for (size_t i = 0; i < COUNT_OF(inherited_variables); i++)
        inherit_variable(&environment, inherited_variables[i]);
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++)
        inherit_variable(&environment, job_option_specs[option].environment_variable);
    return environment;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Logs `text` after LOG_PREFIX. Slurm's log has no level for warnings, so the line says so. */
static void log_text(const struct supervisor *supervisor, enum log_level level, const char *text)
{
    char line[OUTPUT_BUFFER_BYTES + MAX_PREFIX_BYTES];
    snprintf(line, sizeof line, LOG_PREFIX "%s%s",
             level == LOG_LEVEL_WARNING ? LOG_LEVEL_PREFIXES[level] : "",
             skip_prefix(text, LOG_PREFIX));
    supervisor->log_line(supervisor->job_id, level, line);
}

/* A line without a level is the continuation of a message, or comes from a library. */
static void forward_line(const struct supervisor *supervisor, const char *line)
{
    for (enum log_level level = 0; level < LOG_LEVEL_COUNT; level++) {
        const char *text = skip_prefix(line, LOG_LEVEL_PREFIXES[level]);
        if (text != line) {
            log_text(supervisor, level, text);
            return;
        }
    }
    if (*line)
        supervisor->log_line(supervisor->job_id, LOG_LEVEL_INFO, line);
}

/* The read end of the gate's standard output and error. */
struct gate_output {
    int fd;
    char buffer[OUTPUT_BUFFER_BYTES];
    size_t size; /* of the incomplete line in `buffer` */
};

static void flush_output(const struct supervisor *supervisor, struct gate_output *output)
{
    output->buffer[output->size] = '\0';
    forward_line(supervisor, output->buffer);
    output->size = 0;
}

/* Reads once, and forwards each complete line. Returns false at the end of the output. */
static bool forward_output(const struct supervisor *supervisor, struct gate_output *output)
{
    char chunk[OUTPUT_BUFFER_BYTES];
    ssize_t size = read(output->fd, chunk, sizeof chunk);
    for (ssize_t i = 0; i < size; i++) {
        if (chunk[i] != '\n')
            output->buffer[output->size++] = chunk[i];
        if (chunk[i] == '\n' || output->size == sizeof output->buffer - 1)
            flush_output(supervisor, output);
    }
    return size > 0;
}

/* Returns the wait status of `gate`, or WAIT_STATUS_TIMEOUT if it has missed its deadline. */
static int wait_for_gate(const struct supervisor *supervisor, struct child_process *gate,
                         int output_fd)
{
    struct gate_output output = {output_fd};
    double deadline = clock_now() + INITIAL_TIMEOUT_SECONDS;
    struct pollfd poll_fds[] = {{gate->socket_fd, POLLIN, 0}, {output_fd, POLLIN, 0}};
    struct pollfd *socket_poll = &poll_fds[0], *output_poll = &poll_fds[1];
    bool is_running = true;
    while (is_running && clock_now() < deadline) {
        if (poll(poll_fds, COUNT_OF(poll_fds), get_milliseconds_until(deadline)) <= 0)
            continue;
        if (output_poll->revents && !forward_output(supervisor, &output))
            output_poll->fd = -1;
        if (socket_poll->revents)
            is_running = recv(gate->socket_fd, &deadline, sizeof deadline, 0) == sizeof deadline;
    }
    int wait_status = kill_child(gate, clock_now() + KILL_TIMEOUT_SECONDS);
    while (wait_for_fd(output_fd, POLLIN, 0) && forward_output(supervisor, &output))
        continue;
    flush_output(supervisor, &output);
    return is_running ? WAIT_STATUS_TIMEOUT : wait_status;
}

static bool run_gate(const struct supervisor *supervisor, const char *mode, struct error *error)
{
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) != 0)
        return error_set_code(error, errno, "cannot start %s: pipe2", supervisor->gate_path);
    CLEANUP(close_fd) int read_fd = pipe_fds[0];
    CLEANUP(close_fd) int write_fd = pipe_fds[1];
    struct gate_environment environment = build_gate_environment();
    struct child_options options = {supervisor->gate_path, mode, environment.items,
                                    .output_fd = write_fd};
    struct child_process gate;
    if (!start_child(&gate, &options, error))
        return false;
    close_fd(&write_fd);
    int wait_status = wait_for_gate(supervisor, &gate, read_fd);
    return wait_status == 0 || error_set(error, "%.800s %s", supervisor->gate_path,
                                         format_wait_status(wait_status).text);
}

/* Returns false, after logging why, unless the gate exits with status 0. */
static bool supervise_gate(const struct supervisor *supervisor, const char *mode)
{
    struct error error;
    if (run_gate(supervisor, mode, &error))
        return true;
    log_text(supervisor, LOG_LEVEL_ERROR, error.message);
    return false;
}

void supervise_prolog(const struct supervisor *supervisor)
{
    remove_job_files(supervisor->job_id, nullptr);
    if (!supervise_gate(supervisor, GATE_MODE_PROLOG))
        supervise_gate(supervisor, GATE_MODE_RECOVER);
}

/* Before Slurm 23.11, slurmd runs no prolog for a job id that is in its credential cache, and may
 * keep an id there for two seconds after it expires. The expiry counts from before the epilog.
 * Slurm's restart delay is only one second longer, and counts from after the epilog. So a longer
 * epilog ensures that the next attempt of a requeued job is checked. */
static void delay_restart(uint32_t job_id)
{
    CLEANUP(job_result_free) struct job_result result = {};
    struct error error;
    if (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 11, 0) &&
        read_job_result(job_id, &result, &error) && result.blocks_tasks &&
        result.output_step == OUTPUT_STEP_BATCH_SCRIPT)
        sleep_seconds(RESTART_DELAY_SECONDS);
}

void supervise_epilog(const struct supervisor *supervisor)
{
    CLEANUP(close_fd) int run_directory_fd = open_run_directory();
    if (has_epilog_work(run_directory_fd, supervisor->job_id))
        supervise_gate(supervisor, GATE_MODE_EPILOG);
    delay_restart(supervisor->job_id);
    remove_job_files(supervisor->job_id, nullptr);
}
