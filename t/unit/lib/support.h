/* Helpers for all unit tests: cmocka with TAP output, a temporary directory, and assertions. Each
 * helper fails the running test if it cannot do its work. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/string_list.h"
#include "policy/config/directives.h"

/* Defines a test function. */
#define TEST(name) static void name(void **)

/* Runs `tests`, an array of struct CMUnitTest, in a temporary directory. Yields the exit status. */
#define RUN_TESTS(tests)                                                                           \
    (cmocka_set_message_output(CM_OUTPUT_TAP),                                                     \
     cmocka_run_group_tests(tests, enter_scratch_directory, remove_scratch_directory))

#define assert_near(value, expected, margin) assert_true(fabs((value) - (expected)) <= (margin))
#define assert_doubles_equal(value, expected) assert_near(value, expected, 1e-9)

/* Creates a temporary directory and makes it the working directory. A cmocka setup function:
 * ignores `state`, and returns 0 on success. */
int enter_scratch_directory(void **state);

/* Removes that directory with its content. A cmocka teardown function: ignores `state`, and returns
 * 0 on success. */
int remove_scratch_directory(void **state);

/* Asserts that `text` is not null and contains `substring`. */
void assert_contains(const char *text, const char *substring);

/* Asserts that the items of `list`, joined with "|", equal `expected`. */
void assert_strings(const struct strings *list, const char *expected);

/* Replaces the file at `path` with one that has the `size` bytes at `bytes`. */
void write_bytes(const char *path, const char *bytes, size_t size);

/* Replaces the file at `path` with one that has `text`. */
void write_file(const char *path, const char *text);

/* Returns `text` repeated `count` times. The caller frees it. */
char *repeat_text(const char *text, size_t count);

/* Writes and loads a slurm.conf that has `lines`, followed by the partitions gpu and debug. The
 * caller frees the result with slurm_conf_free(). */
struct slurm_conf load_conf_lines(const char *lines);

/* Loads `lines` as load_conf_lines() does, asserts that they are valid, and returns the settings of
 * a job with `node_count` nodes in `partition`. The caller frees them with settings_free(). */
struct settings resolve_conf_lines(const char *lines, const char *partition, int node_count);
