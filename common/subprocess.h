/* The only place where processes are created. There are four ways:
 *
 *   start_child()     runs one of our programs, and connects a socket to it
 *   fork_child()      runs a function in a copy of this process, and connects a socket to it
 *   run_subprocess()  runs a command to its end, and captures its output
 *   start_detached()  runs a program that outlives this process
 *
 * Nothing here exits the calling process, so the plugin may use it. Deadlines are clock_now()
 * values. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* The descriptor on which a program that start_child() has started finds its parent's socket. */
enum { PARENT_FD = 3 };
/* The exit status of a child whose program could not be executed. */
enum { EXIT_CANNOT_EXECUTE = 127 };
/* In place of a wait status: the process had not exited by the deadline. */
enum { WAIT_STATUS_TIMEOUT = -1 };

struct user_credentials {
    uid_t uid;
    gid_t gid;
    gid_t *groups; /* the supplementary groups; allocated */
    int group_count;
};

/* Frees the groups of `user`, and leaves it with none. */
void user_credentials_free(struct user_credentials *user);

/* A child that gets SIGKILL when the thread that started it ends, so start it from the main one. */
struct child_process {
    pid_t pid;     /* 0 if there is no child */
    int socket_fd; /* the parent's end; -1 if there is no child */
};

#define NO_CHILD_PROCESS ((struct child_process){.socket_fd = -1})

struct child_options {
    const char *path;
    const char *argument;                /* the only one; may be null */
    char *const *environment;            /* complete, and null-terminated */
    const struct user_credentials *user; /* null: the caller's */
    int output_fd;                       /* becomes standard output and standard error */
    bool has_private_shared_memory;      /* an empty /dev/shm, freed with its last process */
};

/* Starts the program that `options` describes, with /dev/null as standard input and the socket as
 * PARENT_FD. Fails, with `child` set to NO_CHILD_PROCESS, if no process can be created. If the
 * program cannot be executed, the child exits with EXIT_CANNOT_EXECUTE. */
[[nodiscard]] bool start_child(struct child_process *child, const struct child_options *options,
                               struct error *error);

/* Forks a child that calls `function` with its end of the socket and `context`, and then exits with
 * status 0 and without running exit handlers. Fails as start_child() does. */
[[nodiscard]] bool fork_child(struct child_process *child,
                              void (*function)(int socket_fd, const void *context),
                              const void *context, struct error *error);

/* In a child of fork_child(): irreversibly becomes `user`, and still dies with its parent. A null
 * `user` changes nothing. After a failure the child must do no more work. */
[[nodiscard]] bool drop_privileges(const struct user_credentials *user, struct error *error);

/* Reaps the process `pid`, or any child if `pid` is -1, and returns its wait status. Returns
 * WAIT_STATUS_TIMEOUT if it still runs at `deadline`, or if there is no such child. */
int wait_for_exit(pid_t pid, double deadline);

/* Sends `child` SIGKILL, closes its socket, reaps it, and sets it to NO_CHILD_PROCESS. Returns its
 * wait status. Returns WAIT_STATUS_TIMEOUT if there was no child, or if it still exists at
 * `deadline`, as a process does that is blocked in a hung driver. */
int kill_child(struct child_process *child, double deadline);

/* Like kill_child(), but lets `child` run until `deadline`, which may be INFINITY. If it has to be
 * killed, returns WAIT_STATUS_TIMEOUT without waiting any longer. */
int wait_for_child(struct child_process *child, double deadline);

struct wait_status_text {
    char text[128];
};

/* Describes `wait_status`, which may be WAIT_STATUS_TIMEOUT, as the predicate of a sentence: "was
 * killed by signal 11 (Segmentation fault)". */
struct wait_status_text format_wait_status(int wait_status);

struct subprocess {
    const char *const *arguments;        /* null-terminated; the first is looked up in PATH */
    char *const *environment;            /* complete, and null-terminated */
    const struct user_credentials *user; /* null: the caller's */
    bool captures_stderr;                /* otherwise the command shares the caller's */
    /* May be null. Called every 10 ms with the standard error so far and `context`, until it
     * returns false, which sends the command SIGTERM. */
    bool (*poll)(const char *stderr_text, void *context);
    void *context;
};

struct subprocess_result {
    int wait_status;        /* its exit status is EXIT_CANNOT_EXECUTE if exec failed */
    char *stdout_text;      /* allocated */
    char stderr_text[4096]; /* truncated to fit */
};

/* Runs the command that `subprocess` describes, and waits for it without a deadline. Overwrites
 * `result`, which the caller frees. Fails if no process can be created or its output cannot be
 * read; a command that fails is not an error. */
[[nodiscard]] bool run_subprocess(const struct subprocess *subprocess,
                                  struct subprocess_result *result, struct error *error);

/* Frees the standard output in `result`. */
void subprocess_result_free(struct subprocess_result *result);

/* Starts the program at the path `arguments[0]` in a new session, with /dev/null as descriptors 0
 * to PARENT_FD, so that Slurm does not wait for it. `arguments` and `environment` are
 * null-terminated. Does not wait. Fails if the program cannot be executed. */
[[nodiscard]] bool start_detached(const char *const *arguments, char *const *environment,
                                  struct error *error);

/* Writes to `path`, which has PATH_MAX bytes, the path of `name` relative to the real directory of
 * the file `sibling`, or of the running program if `sibling` is null. Our programs and the plugin
 * find each other in this way. Returns `path`, or "" if `sibling` cannot be resolved. */
const char *get_sibling_path(const char *sibling, const char *name, char *path);
