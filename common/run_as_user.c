/* Looks up users, and runs a function with a user's rights. */
#include "common/run_as_user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USER_DIRECTORY_PERMISSIONS = 0755 };

/* getgrouplist() reports the required count, which may grow again before the next call. */
enum { INITIAL_GROUP_COUNT = 64, MAX_GROUP_LIST_ATTEMPTS = 3 };

static bool load_credentials(const struct passwd *entry, gid_t gid, struct user_credentials *user,
                             struct error *error)
{
    *user = (struct user_credentials){entry->pw_uid, gid, nullptr, INITIAL_GROUP_COUNT};
    for (int attempt = 0; attempt < MAX_GROUP_LIST_ATTEMPTS; attempt++) {
        user->groups = xrealloc(user->groups, (size_t)user->group_count * sizeof *user->groups);
        if (getgrouplist(entry->pw_name, gid, user->groups, &user->group_count) >= 0)
            return true;
    }
    return error_set(error, "cannot list the groups of user %s", entry->pw_name);
}

bool find_user_by_name(const char *name, struct user_credentials *user, struct error *error)
{
    *user = (struct user_credentials){};
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        return error_set(error, "there is no user %s", name);
    return load_credentials(entry, entry->pw_gid, user, error);
}

bool find_service_user(struct user_credentials *user, struct error *error)
{
    return find_user_by_name(SERVICE_USER, user, error) &&
           (user->uid != 0 ||
            error_set(error, "there is no user " SERVICE_USER " other than root"));
}

bool find_user_by_id(uid_t uid, gid_t gid, struct user_credentials *user, struct error *error)
{
    *user = (struct user_credentials){uid, gid};
    const struct passwd *entry = getpwuid(uid);
    return !entry || load_credentials(entry, gid, user, error);
}

/* An existing directory keeps its owner. The task reports a failure, when it uses `path`. */
static bool create_user_directory(const char *path, const struct user_credentials *user)
{
    return mkdir(path, USER_DIRECTORY_PERMISSIONS) == 0 &&
           (!user || lchown(path, user->uid, user->gid) == 0);
}

/* In memory that the child shares with its parent. */
struct task_result {
    bool has_succeeded;
    struct error error;
};

struct task_invocation {
    const struct user_credentials *user;
    const struct user_task *task;
    struct task_result *result;
};

static void run_task_in_child(int, const void *context)
{
    const struct task_invocation *invocation = context;
    const struct user_task *task = invocation->task;
    struct task_result *result = invocation->result;
    for (size_t i = 0; i < COUNT_OF(task->directories); i++)
        if (task->directories[i])
            create_user_directory(task->directories[i], invocation->user);
    result->has_succeeded = drop_privileges(invocation->user, &result->error) &&
                            task->run(task->context, &result->error);
}

static bool run_invocation(const struct task_invocation *invocation, double deadline,
                           struct error *error)
{
    struct child_process child;
    if (!fork_child(&child, run_task_in_child, invocation, error))
        return false;
    int wait_status = wait_for_child(&child, deadline);
    if (wait_status == WAIT_STATUS_TIMEOUT) {
        error_format(error, "the operation timed out; the file system may not be responding");
        error->code = ETIMEDOUT;
        return false;
    }
    if (wait_status != 0)
        return error_set(error, "the child process %s", format_wait_status(wait_status).text);
    if (invocation->result->has_succeeded)
        return true;
    *error = invocation->result->error;
    error->message[sizeof error->message - 1] = '\0';
    return false;
}

bool run_as_user(const struct user_credentials *user, const struct user_task *task, double deadline,
                 struct error *error)
{
    struct task_result *result =
        mmap(nullptr, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (result == MAP_FAILED)
        return error_set_code(error, errno, "cannot start a child process: mmap");
    bool has_succeeded =
        run_invocation(&(struct task_invocation){user, task, result}, deadline, error);
    munmap(result, sizeof *result);
    return has_succeeded;
}

bool run_as_service_user(const struct user_task *task, double deadline, struct error *error)
{
    CLEANUP(user_credentials_free) struct user_credentials user = {};
    return find_service_user(&user, error) && run_as_user(&user, task, deadline, error);
}
