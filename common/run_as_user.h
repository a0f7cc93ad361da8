/* File access that root delegates to an unprivileged user: the service user or the job's owner. It
 * runs in a child process, because a file system may hang and a user's path may lead anywhere. */
#pragma once

#include "common/subprocess.h"

#define SERVICE_USER "nccl-check"

/* Each of these three overwrites `user`, which the caller frees with user_credentials_free() even
 * after a failure. Each fails if the user's groups cannot be listed. */

/* Looks up the user called `name`. Fails if this node has no such user. */
[[nodiscard]] bool find_user_by_name(const char *name, struct user_credentials *user,
                                     struct error *error);

/* Looks up SERVICE_USER. Fails if this node has no such user, or if it has uid 0. */
[[nodiscard]] bool find_service_user(struct user_credentials *user, struct error *error);

/* Looks up the groups of `uid`, whose primary group is `gid`. A user that this node does not know
 * gets no supplementary groups: nss_slurm, which may be the only source of users, does not respond
 * in a prolog. */
[[nodiscard]] bool find_user_by_id(uid_t uid, gid_t gid, struct user_credentials *user,
                                   struct error *error);

struct user_task {
    /* Runs in the child, so its changes to memory are lost. Only `error` reaches the caller. */
    bool (*run)(const void *context, struct error *error);
    const void *context;
    /* Root first creates these for the user, unless they exist. Each may be null. */
    const char *directories[2];
};

/* Runs `task` in a child process that has only the rights of `user`, or the caller's if `user` is
 * null. Fails with the task's own error, unchanged; or with code ETIMEDOUT if the child still runs
 * at `deadline`, a clock_now() value, and is killed; or if the child cannot start or crashes. */
[[nodiscard]] bool run_as_user(const struct user_credentials *user, const struct user_task *task,
                               double deadline, struct error *error);

/* Calls find_service_user() and run_as_user(), and fails as they do. */
[[nodiscard]] bool run_as_service_user(const struct user_task *task, double deadline,
                                       struct error *error);
