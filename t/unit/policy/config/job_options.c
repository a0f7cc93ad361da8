/* Tests the parser of the options of srun, sbatch and salloc. */
#include "policy/config/job_options.h"
#include "t/unit/lib/support.h"

static struct job_options parse_valid_option(enum job_option option, const char *text)
{
    struct job_options options = DEFAULT_JOB_OPTIONS;
    struct error error;
    assert_true(job_options_parse(&options, option, text, &error));
    assert_true(options.is_any_given);
    return options;
}

static void assert_rejected(enum job_option option, const char *text, const char *message)
{
    struct error error;
    assert_false(job_options_parse(&DEFAULT_JOB_OPTIONS, option, text, &error));
    assert_contains(error.message, message);
}

TEST(each_form_of_a_missing_level_means_quick)
{
    assert_int_equal(parse_valid_option(JOB_OPTION_LEVEL, nullptr).level, LEVEL_QUICK);
    assert_int_equal(parse_valid_option(JOB_OPTION_LEVEL, "").level, LEVEL_QUICK);
    assert_int_equal(parse_valid_option(JOB_OPTION_LEVEL, "(null)").level, LEVEL_QUICK);
}

TEST(values_are_read_in_any_letter_case)
{
    assert_int_equal(parse_valid_option(JOB_OPTION_LEVEL, "FULL").level, LEVEL_FULL);
    assert_int_equal(parse_valid_option(JOB_OPTION_LEVEL, "off").level, LEVEL_OFF);
    assert_int_equal(parse_valid_option(JOB_OPTION_ON_FAIL, "Requeue").on_fail, ON_FAIL_REQUEUE);
    assert_int_equal(parse_valid_option(JOB_OPTION_ON_FAIL, "cancel").on_fail, ON_FAIL_CANCEL);
    assert_int_equal(parse_valid_option(JOB_OPTION_ON_FAIL, "warn").on_fail, ON_FAIL_WARN);
    assert_doubles_equal(parse_valid_option(JOB_OPTION_MIN_BUSBW, "42.5").min_busbw, 42.5);
    assert_string_equal(parse_valid_option(JOB_OPTION_REPORT, "my dir/R.json").report_path,
                        "my dir/R.json");
}

TEST(any_option_requests_a_quick_check)
{
    assert_false(DEFAULT_JOB_OPTIONS.is_any_given);
    assert_int_equal(parse_valid_option(JOB_OPTION_MIN_BUSBW, "1").level, LEVEL_QUICK);
}

TEST(error_describes_the_valid_values)
{
    assert_rejected(JOB_OPTION_LEVEL, "fast", "quick, full or off");
    assert_rejected(JOB_OPTION_MIN_BUSBW, "400Gb", "GB/s");
    assert_rejected(JOB_OPTION_MIN_BUSBW, nullptr, "GB/s");
    assert_rejected(JOB_OPTION_ON_FAIL, "drain", "auto, requeue, cancel or warn");
    assert_rejected(JOB_OPTION_REPORT, nullptr, "name of a file");
    assert_rejected(JOB_OPTION_REPORT, "reports/", "name of a file");
    assert_rejected(JOB_OPTION_REPORT, "a\nb", "control characters");
}

TEST(report_path_length_is_limited)
{
    AUTO_FREE char *path = repeat_text("x", 1001);
    assert_rejected(JOB_OPTION_REPORT, path, "at most 1000 bytes");
    assert_string_equal(parse_valid_option(JOB_OPTION_REPORT, path + 1).report_path, path + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_a_missing_level_means_quick),
        cmocka_unit_test(values_are_read_in_any_letter_case),
        cmocka_unit_test(any_option_requests_a_quick_check),
        cmocka_unit_test(error_describes_the_valid_values),
        cmocka_unit_test(report_path_length_is_limited),
    };
    return RUN_TESTS(tests);
}
