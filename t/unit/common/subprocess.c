/* Tests the ways to create a process, and run_as_user() without a change of user. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/run_as_user.h"
#include "t/unit/lib/support.h"

static constexpr double LONG_TIMEOUT_SECONDS = 30;
static constexpr double SHORT_TIMEOUT_SECONDS = 0.05;

static struct subprocess_result run_script(const char *script, struct subprocess subprocess)
{
    subprocess.arguments = (const char *const[]){"sh", "-c", script, nullptr};
    subprocess.environment = environ;
    subprocess.captures_stderr = true;
    struct subprocess_result result;
    struct error error;
    assert_true(run_subprocess(&subprocess, &result, &error));
    return result;
}

TEST(test_command_output_and_status_are_captured)
{
    CLEANUP(subprocess_result_free)
    struct subprocess_result result =
        run_script("echo out; echo err >&2; exit 3", (struct subprocess){});
    assert_string_equal(result.stdout_text, "out\n");
    assert_string_equal(result.stderr_text, "err\n");
    assert_string_equal(format_wait_status(result.wait_status).text, "exited with status 3");
}

static bool is_stderr_empty(const char *stderr_text, void *)
{
    return !*stderr_text;
}

TEST(test_poll_function_terminates_a_command)
{
    CLEANUP(subprocess_result_free)
    struct subprocess_result result =
        run_script("echo ready >&2; exec sleep 30", (struct subprocess){.poll = is_stderr_empty});
    assert_true(WIFSIGNALED(result.wait_status));
    assert_int_equal(WTERMSIG(result.wait_status), SIGTERM);
}

static struct child_process start_program(const char *path, const char *argument)
{
    struct child_options options = {path, argument, environ, .output_fd = STDERR_FILENO};
    struct child_process child;
    struct error error;
    assert_true(start_child(&child, &options, &error));
    return child;
}

TEST(test_child_finds_its_socket_at_parent_fd)
{
    write_file("script", "printf x >&3\n");
    struct child_process child = start_program("/bin/sh", "script");
    char reply = 0;
    assert_int_equal(read(child.socket_fd, &reply, 1), 1);
    assert_int_equal(reply, 'x');
    assert_int_equal(wait_for_child(&child, INFINITY), 0);
    assert_int_equal(kill_child(&child, 0), WAIT_STATUS_TIMEOUT);
}

TEST(test_missing_program_is_reported)
{
    struct child_process child = start_program("/nonexistent", nullptr);
    assert_contains(format_wait_status(wait_for_child(&child, INFINITY)).text,
                    "could not be started");
    struct error error;
    assert_false(start_detached((const char *const[]){"/nonexistent", nullptr}, environ, &error));
    assert_int_equal(error.code, ENOENT);
}

enum task_behavior { TASK_SUCCEEDS, TASK_FAILS, TASK_HANGS, TASK_IS_KILLED };

static bool run_test_task(const void *context, struct error *error)
{
    enum task_behavior behavior = *(const enum task_behavior *)context;
    if (behavior == TASK_HANGS)
        sleep_seconds(LONG_TIMEOUT_SECONDS);
    if (behavior == TASK_IS_KILLED)
        raise(SIGKILL);
    return behavior == TASK_SUCCEEDS || error_set_code(error, EACCES, "cannot write x");
}

static bool run_task(enum task_behavior behavior, double timeout_seconds, struct error *error)
{
    struct user_task task = {run_test_task, &behavior, {"created"}};
    return run_as_user(nullptr, &task, clock_now() + timeout_seconds, error);
}

TEST(test_user_task_returns_its_result)
{
    struct error error;
    assert_true(run_task(TASK_SUCCEEDS, LONG_TIMEOUT_SECONDS, &error));
    assert_int_equal(rmdir("created"), 0);
    assert_false(run_task(TASK_FAILS, LONG_TIMEOUT_SECONDS, &error));
    assert_int_equal(error.code, EACCES);
    assert_string_equal(error.message, "cannot write x: Permission denied");
}

TEST(test_user_task_that_hangs_or_crashes_fails)
{
    struct error error;
    assert_false(run_task(TASK_HANGS, SHORT_TIMEOUT_SECONDS, &error));
    assert_int_equal(error.code, ETIMEDOUT);
    assert_false(run_task(TASK_IS_KILLED, LONG_TIMEOUT_SECONDS, &error));
    assert_contains(error.message, "killed by signal 9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_command_output_and_status_are_captured),
        cmocka_unit_test(test_poll_function_terminates_a_command),
        cmocka_unit_test(test_child_finds_its_socket_at_parent_fd),
        cmocka_unit_test(test_missing_program_is_reported),
        cmocka_unit_test(test_user_task_returns_its_result),
        cmocka_unit_test(test_user_task_that_hangs_or_crashes_fails),
    };
    return RUN_TESTS(tests);
}
