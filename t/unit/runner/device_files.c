/* The runner's hold on the GPUs' device files, with regular files in their place. */
#include <glob.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "runner/device_files.h"
#include "t/unit/lib/support.h"

static bool is_file_open(const char *path)
{
    struct stat expected, status;
    glob_t fds;
    assert_int_equal(stat(path, &expected), 0);
    assert_int_equal(glob("/proc/self/fd/*", 0, nullptr, &fds), 0);
    bool is_open = false;
    for (size_t i = 0; i < fds.gl_pathc; i++)
        is_open |= stat(fds.gl_pathv[i], &status) == 0 && status.st_dev == expected.st_dev &&
                   status.st_ino == expected.st_ino;
    globfree(&fds);
    return is_open;
}

static void wait_until_open(const char *path)
{
    for (double deadline = clock_now() + 60; !is_file_open(path); sleep_seconds(0.01))
        assert_true(clock_now() < deadline);
}

TEST(only_the_files_of_the_job_are_held_even_if_created_later)
{
    write_file("gpu0", "");
    write_file("gpu1", "");
    CLEANUP(strings_free) struct strings gpu_indexes = strings_split("1 2", " ");
    hold_device_files("gpu", &gpu_indexes);
    wait_until_open("gpu1");
    write_file("gpu2", "");
    wait_until_open("gpu2");
    assert_true(is_file_open("gpu1"));
    assert_false(is_file_open("gpu0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_files_of_the_job_are_held_even_if_created_later),
    };
    return RUN_TESTS(tests);
}
