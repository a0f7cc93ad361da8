/* Creates, waits for and kills processes. */
#include "common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { STDOUT_MAX_BYTES = 256 << 20 };
static constexpr double EXIT_POLL_INTERVAL_SECONDS = 0.0005;
static constexpr double COMMAND_POLL_INTERVAL_SECONDS = 0.01;

void user_credentials_free(struct user_credentials *user)
{
    free(user->groups);
    user->groups = nullptr;
    user->group_count = 0;
}

static bool set_credentials(const struct user_credentials *user)
{
    return !user || (setgroups((size_t)user->group_count, user->groups) == 0 &&
                     setgid(user->gid) == 0 && setuid(user->uid) == 0);
}

/* Requests SIGKILL on the death of the parent. Returns false if `parent_pid` has died already. A
 * change of user clears the request, so call this after set_credentials(). */
static bool set_parent_death_signal(pid_t parent_pid)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent_pid;
}

bool drop_privileges(const struct user_credentials *user, struct error *error)
{
    pid_t parent_pid = getppid();
    return !user || (set_credentials(user) && set_parent_death_signal(parent_pid)) ||
           error_set_code(error, errno, "cannot switch to uid %u", user->uid);
}

/* Slurm's daemons block and ignore signals, and exec preserves both. */
static void reset_signals(void)
{
    sigset_t empty_set;
    sigemptyset(&empty_set);
    sigprocmask(SIG_SETMASK, &empty_set, nullptr);
    signal(SIGALRM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
}

static bool redirect_descriptors(int socket_fd, int output_fd)
{
    /* Duplicate both first, because either may have the number that the other is to get. */
    int socket_copy = fcntl(socket_fd, F_DUPFD_CLOEXEC, PARENT_FD + 1);
    int output_copy = fcntl(output_fd, F_DUPFD_CLOEXEC, PARENT_FD + 1);
    if (socket_copy < 0 || output_copy < 0 || dup2(output_copy, STDOUT_FILENO) < 0 ||
        dup2(output_copy, STDERR_FILENO) < 0 || dup2(socket_copy, PARENT_FD) < 0)
        return false;
    close(STDIN_FILENO);
    return open("/dev/null", O_RDONLY) == STDIN_FILENO;
}

/* Where root may not mount, as in a container, the child uses the host's /dev/shm. */
static void mount_private_shared_memory(void)
{
    if (unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/dev/shm", nullptr, MS_PRIVATE, nullptr) == 0)
        mount("nccl-check", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, nullptr);
}

/* Forks with a socket between the two processes. Returns in both: in the child, `child->pid` is 0
 * and `child->socket_fd` is the child's end. */
static bool fork_with_socket(struct child_process *child, struct error *error)
{
    *child = NO_CHILD_PROCESS;
    int socket_fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds) != 0)
        return error_set_code(error, errno, "socketpair");
    CLEANUP(close_fd) int parent_end = socket_fds[0];
    CLEANUP(close_fd) int child_end = socket_fds[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_set_code(error, errno, "fork");
    int *own_end = pid == 0 ? &child_end : &parent_end;
    *child = (struct child_process){pid, *own_end};
    *own_end = -1;
    return true;
}

bool start_child(struct child_process *child, const struct child_options *options,
                 struct error *error)
{
    pid_t parent_pid = getpid();
    if (!fork_with_socket(child, error))
        return error_wrap(error, "cannot start %s", options->path);
    if (child->pid != 0)
        return true;
    const char *arguments[] = {options->path, options->argument, nullptr};
    reset_signals();
    if (options->has_private_shared_memory)
        mount_private_shared_memory();
    if (redirect_descriptors(child->socket_fd, options->output_fd) &&
        set_credentials(options->user) && set_parent_death_signal(parent_pid))
        execve(options->path, (char *const *)arguments, options->environment);
    _exit(EXIT_CANNOT_EXECUTE);
}

bool fork_child(struct child_process *child, void (*function)(int socket_fd, const void *context),
                const void *context, struct error *error)
{
    pid_t parent_pid = getpid();
    bool has_parent_socket = isfdtype(PARENT_FD, S_IFSOCK) == 1;
    if (!fork_with_socket(child, error))
        return error_wrap(error, "cannot start a child process");
    if (child->pid != 0)
        return true;
    /* The caller's parent detects the caller's exit by the end of this socket, so a child that
     * hangs must not keep it open. In the nccl-check command, PARENT_FD is an unrelated file. */
    if (has_parent_socket)
        close(PARENT_FD);
    if (!set_parent_death_signal(parent_pid))
        _exit(EXIT_FAILURE);
    function(child->socket_fd, context);
    _exit(EXIT_SUCCESS);
}

int wait_for_exit(pid_t pid, double deadline)
{
    for (;;) {
        int wait_status;
        pid_t exited_pid = waitpid(pid, &wait_status, WNOHANG);
        if (exited_pid > 0)
            return wait_status;
        if ((exited_pid < 0 && errno != EINTR) || clock_now() >= deadline)
            return WAIT_STATUS_TIMEOUT;
        sleep_seconds(EXIT_POLL_INTERVAL_SECONDS);
    }
}

int kill_child(struct child_process *child, double deadline)
{
    if (child->pid == 0)
        return WAIT_STATUS_TIMEOUT;
    kill(child->pid, SIGKILL);
    close(child->socket_fd);
    int wait_status = wait_for_exit(child->pid, deadline);
    *child = NO_CHILD_PROCESS;
    return wait_status;
}

int wait_for_child(struct child_process *child, double deadline)
{
    if (child->pid == 0)
        return WAIT_STATUS_TIMEOUT;
    int wait_status = wait_for_exit(child->pid, deadline);
    if (wait_status == WAIT_STATUS_TIMEOUT)
        kill(child->pid, SIGKILL);
    close(child->socket_fd);
    *child = NO_CHILD_PROCESS;
    return wait_status;
}

struct wait_status_text format_wait_status(int wait_status)
{
    if (wait_status == WAIT_STATUS_TIMEOUT)
        return (struct wait_status_text){"stopped responding"};
    if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == EXIT_CANNOT_EXECUTE)
        return (struct wait_status_text){
            "could not be started: is nccl-check fully installed there?"};
    struct wait_status_text result;
    if (WIFSIGNALED(wait_status))
        snprintf(result.text, sizeof result.text, "was killed by signal %d (%s)",
                 WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    else
        snprintf(result.text, sizeof result.text, "exited with status %d",
                 WEXITSTATUS(wait_status));
    return result;
}

[[noreturn]] static void execute_command(const struct subprocess *subprocess, int stdout_fd,
                                         int stderr_fd)
{
    reset_signals();
    if (dup2(stdout_fd, STDOUT_FILENO) >= 0 &&
        (!subprocess->captures_stderr || dup2(stderr_fd, STDERR_FILENO) >= 0) &&
        set_credentials(subprocess->user))
        execvpe(subprocess->arguments[0], (char *const *)subprocess->arguments,
                subprocess->environment);
    dprintf(STDERR_FILENO, "error: cannot run %s: %s\n", subprocess->arguments[0], strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

static void read_stderr(int stderr_fd, struct subprocess_result *result)
{
    ssize_t size = pread(stderr_fd, result->stderr_text, sizeof result->stderr_text - 1, 0);
    result->stderr_text[size > 0 ? size : 0] = '\0';
}

static void wait_for_command(const struct subprocess *subprocess, pid_t pid, int stderr_fd,
                             struct subprocess_result *result)
{
    bool is_polling = subprocess->poll != nullptr;
    for (pid_t exited_pid = 0; exited_pid == 0 || (exited_pid < 0 && errno == EINTR);) {
        if (is_polling) {
            sleep_seconds(COMMAND_POLL_INTERVAL_SECONDS);
            read_stderr(stderr_fd, result);
            is_polling = subprocess->poll(result->stderr_text, subprocess->context);
            if (!is_polling)
                kill(pid, SIGTERM);
        }
        exited_pid = waitpid(pid, &result->wait_status, is_polling ? WNOHANG : 0);
    }
    read_stderr(stderr_fd, result);
}

bool run_subprocess(const struct subprocess *subprocess, struct subprocess_result *result,
                    struct error *error)
{
    *result = (struct subprocess_result){};
    const char *name = subprocess->arguments[0];
    /* The output goes to memory files, so the command never blocks on a full pipe. */
    CLEANUP(close_fd) int stdout_fd = memfd_create("nccl-check-stdout", MFD_CLOEXEC);
    CLEANUP(close_fd) int stderr_fd = memfd_create("nccl-check-stderr", MFD_CLOEXEC);
    if (stdout_fd < 0 || stderr_fd < 0)
        return error_set_code(error, errno, "cannot run %s: memfd_create", name);
    pid_t pid = fork();
    if (pid < 0)
        return error_set_code(error, errno, "cannot run %s: fork", name);
    if (pid == 0)
        execute_command(subprocess, stdout_fd, stderr_fd);
    wait_for_command(subprocess, pid, stderr_fd, result);
    CLEANUP(close_file) FILE *output = fdopen(fcntl(stdout_fd, F_DUPFD_CLOEXEC, 0), "r");
    if (!output || fseek(output, 0, SEEK_SET) != 0)
        return error_set_code(error, errno, "cannot read the output of %s", name);
    return read_stream(output, "its output", STDOUT_MAX_BYTES, &result->stdout_text, nullptr,
                       error) ||
           error_wrap(error, "cannot run %s", name);
}

void subprocess_result_free(struct subprocess_result *result)
{
    free(result->stdout_text);
    result->stdout_text = nullptr;
}

bool start_detached(const char *const *arguments, char *const *environment, struct error *error)
{
    posix_spawn_file_actions_t file_actions;
    posix_spawn_file_actions_init(&file_actions);
    for (int fd = 0; fd <= PARENT_FD; fd++)
        posix_spawn_file_actions_addopen(&file_actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int code = posix_spawn(nullptr, arguments[0], &file_actions, &attributes,
                           (char *const *)arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&file_actions);
    return code == 0 || error_set_code(error, code, "cannot start %s: posix_spawn", arguments[0]);
}

const char *get_sibling_path(const char *sibling, const char *name, char *path)
{
    char *slash =
        realpath(sibling ? sibling : "/proc/self/exe", path) ? strrchr(path, '/') : nullptr;
    if (!slash)
        return "";
    snprintf(slash, PATH_MAX - (size_t)(slash - path), "/%s", name);
    return path;
}
