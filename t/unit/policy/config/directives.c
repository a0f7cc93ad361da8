/* Tests the syntax of directives in slurm.conf, and the errors for invalid ones. */
#include <sys/stat.h>
#include <unistd.h>

#include "t/unit/lib/support.h"

/* Asserts that `lines` resolve to Prolog=quick and to the Env entries in `environment`. */
static void assert_quick_with_env(const char *lines, const char *environment)
{
    CLEANUP(settings_free) struct settings settings = resolve_conf_lines(lines, "gpu", 1);
    assert_int_equal(settings.prolog_level, LEVEL_QUICK);
    assert_strings(&settings.environment, environment);
}

/* Takes ownership of `loaded`. */
static void assert_single_error(struct slurm_conf loaded, const char *message)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = loaded;
    AUTO_FREE char *errors = strings_join(&conf.errors, "\n");
    assert_contains(errors, message);
    assert_int_equal(conf.errors.count, 1);
}

static void assert_rejected(const char *lines, const char *message)
{
    assert_single_error(load_conf_lines(lines), message);
}

static void assert_directive_count(const char *lines, int count)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = load_conf_lines(lines);
    assert_strings(&conf.errors, "");
    assert_int_equal(conf.directive_count, count);
}

TEST(letter_case_and_spacing_do_not_matter)
{
    assert_quick_with_env("#NcclCheck Prolog=quick Env=A=b", "A=b");
    assert_quick_with_env("#NCCLCHECK PROLOG=QUICK env=A=b", "A=b");
    assert_quick_with_env(" \t#ncclcheck:\tProlog = quick   Env =A=b  ", "A=b");
    assert_quick_with_env("#NcclCheck Test=all_reduce Size=256 MB MinBusBW=3 GB/s Prolog=quick",
                          "");
}

TEST(quotes_preserve_spaces_and_hashes)
{
    assert_quick_with_env("#NcclCheck Prolog=\"quick\" Env=\"A=b #c\"", "A=b #c");
    assert_quick_with_env("#NcclCheck Prolog='quick' Env=A='b c'", "A=b c");
    assert_quick_with_env("#NcclCheck Prolog=quick Env=A=it's", "A=it's");
    assert_quick_with_env("#NcclCheck Prolog=quick Env=A=b\\#c", "A=b#c");
}

TEST(comments_are_ignored)
{
    assert_quick_with_env("#NcclCheck Prolog=quick # Prolog=full, \"once", "");
    assert_directive_count("##NcclCheck Prolog=quick\n# #NcclCheck Prolog=quick", 0);
    assert_directive_count("# NcclCheck thresholds follow\n# Nodes Weight=1\n#NodeName=n9 CPUs=2",
                           0);
}

TEST(backslash_continues_a_line)
{
    assert_quick_with_env("#NcclCheck Prolog=quick \\\n#   Env=A=b", "A=b");
    assert_quick_with_env("#NcclCheck Prolog=quick \\ # why\r\n#NcclCheck Env=A=b", "A=b");
    assert_quick_with_env("Partition\\\nName=x\n#NcclCheck PartitionName=x,gpu Prolog=quick", "");
    assert_rejected("#NcclCheck Prolog=quick \\\nEnv=A=b", "slurm.conf:1: the line after");
    assert_rejected("#NcclCheck \\\n# Prolog=off\n#NcclCheck Prolog=x", "slurm.conf:3: Prolog=x");
}

TEST(crlf_and_typographic_characters_are_normalized)
{
    assert_quick_with_env("\uFEFF#NcclCheck Prolog=quick Env=A=b\r\n\r", "A=b");
    assert_quick_with_env("#NcclCheck\u00A0Prolog=quick\u200B Env=\u201CA=b c\u201D", "A=b c");
    assert_quick_with_env("# caf\xE9, in Latin-1\n#NcclCheck Prolog=quick", "");
}

static void assert_file_rejected(const char *bytes, size_t size, const char *message)
{
    write_bytes("invalid.conf", bytes, size);
    assert_rejected("Include invalid.conf", message);
}

TEST(text_that_slurm_cannot_read_is_rejected)
{
    static const char utf16[] = "\xFF\xFE#\0N\0", classic_mac[] = "A=1\r#NcclCheck Prolog=off\r\n";
    assert_file_rejected(utf16, sizeof utf16 - 1, "invalid.conf: the file has NUL bytes");
    assert_file_rejected(classic_mac, sizeof classic_mac - 1,
                         "invalid.conf: lines end in CR alone");
}

TEST(includes_are_read_in_order_and_relative_to_the_top_directory)
{
    assert_int_equal(mkdir("conf.d", 0700), 0);
    write_file("conf.d/outer", "#NcclCheck Env=B=\ninclude\tconf.d/alpha.conf # why\n");
    write_file("conf.d/alpha.conf", "#NcclCheck Prolog=quick Env=C=");
    assert_quick_with_env("#NcclCheck Env=A=\nINCLUDE conf.d/outer\r\n#NcclCheck Env=D=",
                          "A=|B=|C=|D=");
    assert_quick_with_env("ClusterName=Alpha\nInclude conf.d/%c.conf", "C=");
    assert_directive_count("#Include conf.d/outer\nInclude conf.d/*.conf", 0);
}

TEST(error_in_an_include_names_that_file)
{
    write_file("inner", "\n#NcclCheck Action=kill");
    assert_rejected("Include inner", "inner:2: Action=kill: give drain or report");
    assert_rejected("\nInclude absent", "slurm.conf:2: cannot read ./absent: No such file");
    assert_rejected("Include .", "Is a directory");
}

TEST(misspelled_name_gets_a_suggestion)
{
    assert_rejected("#NcclCheck Test=rail MinBusBandW=4", "MinBusBandW: no such key");
    assert_rejected("#NcclCheck Prologue=quick", "Prologue: no such key; did you mean Prolog?");
    assert_rejected("#NcclCheck PartitionName=GPU Prolog=off", "partition; did you mean gpu?");
    CLEANUP(slurm_conf_free)
    struct slurm_conf conf = load_conf_lines("#NcclCheck PartitionName=pu,x Colour=red");
    assert_strings(&conf.errors, "slurm.conf:1: Colour: no such key|"
                                 "slurm.conf:1: pu: no such partition; did you mean gpu?|"
                                 "slurm.conf:1: x: no such partition");
}

TEST(comment_that_resembles_a_directive_is_rejected)
{
    const char *lines[] = {"# NcclCheck Prolog=quick", "#NcclChek Prolog=quick",
                           "#NCCL_CHECK: Prolog=quick", "PartitionName=x #NcclCheck Prolog=quick"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_rejected(lines[i], "slurm.conf:1: start a directive on a line of its own");
}

TEST(each_error_is_reported_once)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        {"Prolog quick", "Prolog: write Key=Value"},
        {"Test=node GpuModel=NVIDIA H100", "H100: write Key=Value, and quote"},
        {"Env=\"A=b", "close the quote"},
        {"Prolog=", "Prolog=: give quick"},
        {"Prolog=\x1B[2J", "Prolog=?[2J"},
        {"Prolog=off Prolog=full", "on the line twice"},
        {"PartitionName=gpu", "sets nothing"},
        {"PartitionName=, Prolog=off", "give a partition's name"},
        {"Test=rail Size=1M", "needs both Test and MinBusBW"},
        {"Test=ring MinBusBW=1", "Test=ring: give node, rail"},
        {"Test=rail MinBusBW=300Gb", "MinBusBW=300Gb: give GB/s"},
        {"Test=rail MinBusBW=1 GpuModel=A*", "give one model"},
        {"Test=rail MinBusBW=1 GpuModel=A10 Prolog=off", "apply to thresholds only"},
        {"Test=rail MinBusBW=1 minbusbw=2", "MinBusBW=2: this key is on the line twice"},
        {"MinBusBW=1", "needs both Test and MinBusBW"},
        {"Test=sendrecv MinBusBW=1", "Test=sendrecv: give node, rail"},
        {"Tolerance=0.15", "from 1% to 99%"},
        {"Timeout=2", "from 5 seconds"},
        {"MaxDrain=many", "number of nodes"},
        {"AllowOff=maybe", "yes or no"},
        {"Env=1A=b", "NAME=VALUE"},
        {"EnvFile=nccl.env", "absolute path"},
        {"StateDir=state", "absolute path"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *line = xformat("#NcclCheck %s", cases[i].text);
        assert_rejected(line, cases[i].message);
    }
}

static struct slurm_conf load_repeated(const char *prefix, const char *text, size_t count)
{
    AUTO_FREE char *repeated = repeat_text(text, count);
    AUTO_FREE char *lines = xformat("%s%s", prefix, repeated);
    return load_conf_lines(lines);
}

TEST(lengths_are_limited)
{
    assert_single_error(load_repeated("#NcclCheck Env=A=", "x", DIRECTIVE_MAX_BYTES), "8192 bytes");
    assert_single_error(load_repeated("", "x", SLURM_CONF_MAX_LINE_BYTES + 1),
                        "slurm.conf:1: a line may be");
    write_file("huge", "");
    assert_int_equal(truncate("huge", SLURM_CONF_MAX_BYTES), 0);
    assert_rejected("Include huge\nInclude huge", "slurm.conf:1: the configuration may be at most");
}

TEST(counts_are_limited)
{
    assert_single_error(load_repeated("", "#NcclCheck Prolog=off\n", DIRECTIVE_MAX_COUNT + 5),
                        "slurm.conf:10001: there may be at most 10000 directives");
    write_file("empty", "");
    assert_single_error(load_repeated("", "Include empty\n", SLURM_CONF_MAX_FILE_COUNT),
                        "at most 4096 files");
    assert_rejected("Include slurm.conf\nInclude slurm.conf", "slurm.conf include itself?");
    CLEANUP(slurm_conf_free)
    struct slurm_conf conf = load_repeated("", "#NcclCheck Prolog=x\n", 1000);
    assert_int_equal(conf.errors.count, SLURM_CONF_MAX_ERROR_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letter_case_and_spacing_do_not_matter),
        cmocka_unit_test(quotes_preserve_spaces_and_hashes),
        cmocka_unit_test(comments_are_ignored),
        cmocka_unit_test(backslash_continues_a_line),
        cmocka_unit_test(crlf_and_typographic_characters_are_normalized),
        cmocka_unit_test(text_that_slurm_cannot_read_is_rejected),
        cmocka_unit_test(includes_are_read_in_order_and_relative_to_the_top_directory),
        cmocka_unit_test(error_in_an_include_names_that_file),
        cmocka_unit_test(misspelled_name_gets_a_suggestion),
        cmocka_unit_test(comment_that_resembles_a_directive_is_rejected),
        cmocka_unit_test(each_error_is_reported_once),
        cmocka_unit_test(lengths_are_limited),
        cmocka_unit_test(counts_are_limited),
    };
    return RUN_TESTS(tests);
}
