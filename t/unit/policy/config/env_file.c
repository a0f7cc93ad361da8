/* Tests the parser of the files that EnvFile names. */
#include <sys/stat.h>
#include <unistd.h>

#include "policy/config/env_file.h"
#include "t/unit/lib/support.h"

/* Expands the file `name` between two Env entries. */
static bool expand_file(const char *name, struct strings *assignments, struct error *error)
{
    AUTO_FREE char *directory = get_current_dir_name();
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    char *entries[] = {"FIRST=1", path, "LAST=1"};
    return expand_environment(&(struct strings){entries, COUNT_OF(entries)}, assignments, error);
}

static void assert_assignments(const char *text, const char *expected)
{
    write_file("env", text);
    CLEANUP(strings_free) struct strings assignments = {};
    struct error error;
    assert_true(expand_file("env", &assignments, &error));
    AUTO_FREE char *all_expected = xformat("FIRST=1|%s%sLAST=1", expected, *expected ? "|" : "");
    assert_strings(&assignments, all_expected);
}

static void assert_file_rejected(const char *name, const char *message)
{
    CLEANUP(strings_free) struct strings assignments = {};
    struct error error;
    assert_false(expand_file(name, &assignments, &error));
    assert_contains(error.message, message);
    assert_null(strstr(error.message, "secret"));
}

static void assert_rejected(const char *text, const char *message)
{
    write_file("env", text);
    assert_file_rejected("env", message);
}

TEST(shell_assignments_are_parsed)
{
    assert_assignments("", "");
    assert_assignments("#!/bin/sh\n\n  # why\nexport A=1\n\tB = 2 # why\nC=3;", "A=1|B=2|C=3");
    assert_assignments("A=\nB= # none\nC=\"\"\nexported=1", "A=|B=|C=|exported=1");
    assert_assignments("\uFEFFA=1\r\n\r\nB=\r\n", "A=1|B=");
}

TEST(special_characters_in_values_are_preserved)
{
    assert_assignments("A=\"b # c\"\nB='d \"e\"'\nC=\"\\\"f;\"", "A=b # c|B=d \"e\"|C=\"f;");
    assert_assignments("A==mlx5_%g:1\nB=^lo,docker0\nC=a#b;c",
                       "A==mlx5_%g:1|B=^lo,docker0|C=a#b;c");
}

TEST(nothing_is_expanded)
{
    assert_assignments("A=$HOME:~/lib\nB=\"$(id)`id`\"", "A=$HOME:~/lib|B=$(id)`id`");
}

TEST(error_has_line_and_cause_but_no_file_content)
{
    assert_rejected("A=1\nmodule load secret", "/env:2: write NAME=VALUE");
    assert_rejected("=secret", "/env:1: write NAME=VALUE");
    assert_rejected("export secret", "/env:1: write NAME=VALUE");
    assert_rejected("\n\nA=\"secret\n\"", "/env:3: close the quote");
    assert_rejected("export A=1 B=secret", "/env:1: set one variable per line");
    assert_rejected("A=1\rB=secret\r", "/env: lines end in CR alone");
}

TEST(file_writable_by_others_is_rejected)
{
    write_file("shared", "A=1");
    assert_int_equal(chmod("shared", 0664), 0);
    assert_file_rejected("shared", "writable by its group or by others");
    assert_int_equal(chmod("shared", 0646), 0);
    assert_file_rejected("shared", "writable by its group or by others");
}

TEST(only_a_regular_file_of_bounded_size_is_read)
{
    assert_file_rejected("absent", "No such file");
    assert_file_rejected(".", "not a regular file");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_file_rejected("fifo", "not a regular file");
    AUTO_FREE char *text = repeat_text("#", ENV_FILE_MAX_BYTES + 1);
    assert_rejected(text, "at most 64 KiB");
    assert_assignments(text + 1, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shell_assignments_are_parsed),
        cmocka_unit_test(special_characters_in_values_are_preserved),
        cmocka_unit_test(nothing_is_expanded),
        cmocka_unit_test(error_has_line_and_cause_but_no_file_content),
        cmocka_unit_test(file_writable_by_others_is_rejected),
        cmocka_unit_test(only_a_regular_file_of_bounded_size_is_read),
    };
    return RUN_TESTS(tests);
}
