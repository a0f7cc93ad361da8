/* Property tests of the parsers of directives and options. $SEED selects the random sequence. */
#include <ctype.h>

#include "policy/config/env_file.h"
#include "policy/config/job_options.h"
#include "t/unit/lib/support.h"

#define RANDOM_ITEM(choices) ((choices)[get_random_index(COUNT_OF(choices))])

enum { TRIAL_COUNT = 3000 };

/* Returns a random integer from 0 to `bound` - 1. */
static unsigned get_random_index(size_t bound)
{
    static unsigned short generator_state[3];
    if (!generator_state[0] && !generator_state[1] && !generator_state[2]) {
        const char *seed = getenv("SEED");
        generator_state[0] = 1;
        generator_state[1] = (unsigned short)(seed ? strtoul(seed, nullptr, 10) : 0);
    }
    return (unsigned)((size_t)nrand48(generator_state) % bound);
}

static void append_in_random_case(char **text, const char *word)
{
    for (; *word; word++)
        xappend(text, "%c", get_random_index(2) ? toupper(*word) : tolower(*word));
}

static void append_pair_in_random_style(char **text, const char *pair)
{
    static const char *const separators[] = {" ",      "\t",      "   ",
                                             "\u00A0", " \\\n# ", " \\\r\n#NcclCheck "};
    static const char *const equals_signs[] = {"=", " =", "= ", "\t=\t"};
    static const char *const quotes[] = {"", "\"", "'"};
    AUTO_FREE char *key = xstrndup(pair, strcspn(pair, "="));
    xappend(text, "%s", RANDOM_ITEM(separators));
    append_in_random_case(text, key);
    const char *quote = RANDOM_ITEM(quotes);
    xappend(text, "%s%s%s%s", RANDOM_ITEM(equals_signs), quote, pair + strlen(key) + 1, quote);
}

TEST(style_and_order_do_not_change_a_directive)
{
    static const char *const line_endings[] = {"", "\r", "  ", " # Size=2M", "#\"x"};
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        unsigned size_kib = 1 + get_random_index(4096), hundredths = get_random_index(100000),
                 node_count = 1 + get_random_index(64);
        AUTO_FREE char *canonical = xformat(
            "PartitionName=gpu Test=alltoall Size=%uK MinBusBW=%u.%02u NodeCount=%u- Prolog=full",
            size_kib, hundredths / 100, hundredths % 100, node_count);
        CLEANUP(strings_free) struct strings pairs = strings_split(canonical, " ");
        AUTO_FREE char *line = nullptr;
        append_in_random_case(&line, "#NcclCheck");
        for (int i = 0, first = (int)get_random_index(6); i < pairs.count; i++)
            append_pair_in_random_style(&line, pairs.items[(first + i) % pairs.count]);
        xappend(&line, "%s", RANDOM_ITEM(line_endings));

        CLEANUP(settings_free)
        struct settings settings = resolve_conf_lines(line, "gpu", (int)node_count);
        struct threshold_target target = {(int)node_count, 8, true, ""};
        assert_doubles_equal(
            find_threshold_value(&settings.thresholds, TEST_ALLTOALL, size_kib * 1024, &target),
            hundredths / 100.0);
        assert_int_equal(settings.prolog_level, LEVEL_FULL);
    }
}

/* Replaces or deletes up to three characters of `text`. */
static void corrupt_text(char *text)
{
    static const char special_characters[] = " \t\r\n\\\"'#=,.-%019Gx\xC2\xA0\xFF";
    for (unsigned edit_count = get_random_index(4); edit_count > 0 && *text; edit_count--) {
        char *position = text + get_random_index(strlen(text));
        if (get_random_index(3))
            *position = special_characters[get_random_index(strlen(special_characters))];
        else
            memmove(position, position + 1, strlen(position));
    }
}

static void assert_within_bounds(const struct settings *settings)
{
    assert_true(settings->timeout_seconds >= 5 && settings->timeout_seconds <= 3600);
    assert_true(settings->tolerance >= 0.01 && settings->tolerance <= 0.99);
    assert_int_equal(*settings->state_dir, '/');
    for (int i = 0; i < settings->environment.count; i++)
        assert_true(is_variable_assignment(settings->environment.items[i]));
    for (int i = 0; i < settings->thresholds.count; i++) {
        const struct threshold *threshold = &settings->thresholds.items[i];
        assert_true(threshold->min_value >= 0 && threshold->min_value <= 1e6);
        assert_true(threshold->bytes % 4 == 0 &&
                    threshold->node_count.low <= threshold->node_count.high);
    }
}

TEST(corrupt_file_gives_valid_settings_and_single_line_errors)
{
    int rejected_count = 0;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        char lines[] = "#NcclCheck Timeout=2m Tolerance=20% Env=\"A=b c\" StateDir=/var/x\n"
                       "#NcclCheck PartitionName=gpu,debug Test=rail NodeCount=2-64 \\\n"
                       "#  Size=1.5G MinBusBW=42.5 # measured\n";
        corrupt_text(lines);
        CLEANUP(slurm_conf_free) struct slurm_conf conf = load_conf_lines(lines);
        rejected_count += conf.errors.count > 0;
        for (int i = 0; i < conf.errors.count; i++) {
            assert_contains(conf.errors.items[i], "slurm.conf:");
            assert_null(strpbrk(conf.errors.items[i], "\r\n"));
        }
        CLEANUP(settings_free) struct settings settings = config_resolve_settings(&conf, "gpu", 4);
        assert_within_bounds(&settings);
    }
    assert_true(rejected_count >= TRIAL_COUNT / 4 && rejected_count <= TRIAL_COUNT * 3 / 4);
}

TEST(corrupt_option_is_parsed_correctly_or_changes_nothing)
{
    static const char *const valid_values[JOB_OPTION_COUNT] = {"full", "342.5", "requeue", "12",
                                                               "out/r.json"};
    for (int trial = 0; trial < TRIAL_COUNT * 10; trial++) {
        enum job_option option = (enum job_option)get_random_index(JOB_OPTION_COUNT);
        AUTO_FREE char *text = xstrdup(valid_values[option]);
        corrupt_text(text);
        struct job_options options = DEFAULT_JOB_OPTIONS;
        struct error error;
        if (!job_options_parse(&options, option, text, &error))
            assert_true(options.level == LEVEL_QUICK && options.min_busbw == 0 &&
                        options.on_fail == ON_FAIL_AUTO && !options.spare_count &&
                        !options.report_path);
        else if (option == JOB_OPTION_MIN_BUSBW)
            assert_doubles_equal(options.min_busbw, strtod(text, nullptr));
        else if (option == JOB_OPTION_SPARES)
            assert_int_equal(options.spare_count, strtol(text, nullptr, 10));
        else if (option == JOB_OPTION_REPORT)
            assert_null(strpbrk(options.report_path, "\t\r\n"));
        else
            assert_string_equal(text, option == JOB_OPTION_LEVEL ? level_names[options.level]
                                                                 : on_fail_names[options.on_fail]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(style_and_order_do_not_change_a_directive),
        cmocka_unit_test(corrupt_file_gives_valid_settings_and_single_line_errors),
        cmocka_unit_test(corrupt_option_is_parsed_correctly_or_changes_nothing),
    };
    return RUN_TESTS(tests);
}
