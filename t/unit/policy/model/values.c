/* Tests of the parsers and formatters of values. */
#include <limits.h>

#include "policy/model/values.h"
#include "t/unit/lib/support.h"

/* A list of these ends with a null text. */
struct example {
    const char *text;
    double expected;
};

typedef bool number_parser(const char *text, double *value, struct error *error);

static void assert_parses(number_parser *parse, const struct example *examples)
{
    for (const struct example *example = examples; example->text; example++) {
        double value = -1;
        if (!parse(example->text, &value, &(struct error){}) ||
            fabs(value - example->expected) > 1e-9)
            fail_msg("\"%s\" was parsed as %g, expected %g", example->text, value,
                     example->expected);
    }
}

/* Asserts that `parse` rejects the empty text and each of `texts`, which are separated by "|". */
static void assert_rejects(number_parser *parse, const char *texts)
{
    CLEANUP(strings_free) struct strings list = strings_split(texts, "|");
    strings_add(&list, xstrdup(""));
    for (int i = 0; i < list.count; i++) {
        double value = -1;
        struct error error = {};
        if (parse(list.items[i], &value, &error))
            fail_msg("\"%s\" was parsed as %g, expected an error", list.items[i], value);
        assert_true(starts_with(error.message, "give "));
    }
}

static bool parse_size_as_number(const char *text, double *value, struct error *error)
{
    uint64_t bytes = 0;
    bool is_valid = parse_size(text, &bytes, error);
    *value = (double)bytes;
    return is_valid;
}

TEST(sizes_have_binary_suffixes_and_are_rounded_to_elements)
{
    assert_parses(parse_size_as_number, (struct example[]){{"1K", 1024},
                                                           {"1027", 1024},
                                                           {"256m", 256 << 20},
                                                           {"256 MB", 256 << 20},
                                                           {"1.5GiB", 3 << 29},
                                                           {"16G", 17179869184},
                                                           {}});
    assert_rejects(parse_size_as_number, "1023|17G|1T|-1M|M|0x400|1e6|1,024|1M1");
}

TEST(busbw_accepts_gigabytes_and_rejects_gigabits)
{
    assert_parses(parse_busbw,
                  (struct example[]){
                      {"42.5", 42.5}, {".5", 0.5}, {"0", 0}, {"300GB/s", 300}, {"3 GBps", 3}, {}});
    assert_rejects(parse_busbw, "300Gb|300Gb/s|300Gbps|42,5|-1|nan|inf|1e3|1.2.3|.|1000001");
}

TEST(metric_value_accepts_only_the_unit_of_its_metric)
{
    const struct metric metric = {.unit = "TFLOPS", .value_syntax = "TFLOPS, such as 600"};
    double value = 0;
    struct error error;
    assert_true(parse_metric_value(&metric, "650 TFLOPS", &value, &error));
    assert_false(parse_metric_value(&metric, "1GB/s", &value, &error));
    assert_doubles_equal(value, 650);
    assert_string_equal(error.message, "give TFLOPS, such as 600");
}

TEST(duration_without_unit_is_in_seconds)
{
    assert_parses(parse_seconds,
                  (struct example[]){{"90", 90}, {"90s", 90}, {"1.5 min", 90}, {"2H", 7200}, {}});
    assert_rejects(parse_seconds, "1:30|1m30s|5ms|-5|366d");
}

TEST(fraction_without_percent_sign_is_rejected)
{
    assert_parses(
        parse_percent,
        (struct example[]){{"15%", 0.15}, {"15", 0.15}, {"0.5 %", 0.005}, {"100", 1}, {}});
    assert_rejects(parse_percent, "0.15|101%|%|-5%");
}

TEST(invalid_count_leaves_the_output_unchanged)
{
    int count = 0;
    struct error error;
    assert_true(parse_count("12", &count, &error));
    const char *invalid_texts[] = {"", "3x", "1.0", "-1", "99999999999"};
    for (size_t i = 0; i < COUNT_OF(invalid_texts); i++)
        assert_false(parse_count(invalid_texts[i], &count, &error));
    assert_int_equal(count, 12);
}

static void assert_range(const char *text, int low, int high)
{
    struct range range = {};
    assert_true(parse_range(text, &range, &(struct error){}));
    assert_true(is_in_range(range, low) && is_in_range(range, high));
    assert_false(is_in_range(range, low - 1));
    assert_int_equal(range.high, high);
}

TEST(range_includes_both_bounds)
{
    assert_range("8", 8, 8);
    assert_range("3-64", 3, 64);
    assert_range("3 - 64", 3, 64);
    assert_range("3-", 3, INT_MAX);
    const char *invalid_texts[] = {"", "0", "0-4", "4-3", "-4", "1-2-3", "2,4", "1-2.5"};
    for (size_t i = 0; i < COUNT_OF(invalid_texts); i++)
        assert_false(parse_range(invalid_texts[i], &(struct range){}, &(struct error){}));
}

TEST(formatted_values_have_no_exponent)
{
    assert_string_equal(format_size(1 << 30).text, "1G");
    assert_string_equal(format_size(3 << 29).text, "1536M");
    assert_string_equal(format_size(1028).text, "1028");
    assert_string_equal(format_measurement(1234.4).text, "1234");
    assert_string_equal(format_measurement(99.99).text, "100");
    assert_string_equal(format_measurement(42.46).text, "42.5");
    assert_string_equal(format_measurement(0.00005).text, "0.000050");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_have_binary_suffixes_and_are_rounded_to_elements),
        cmocka_unit_test(busbw_accepts_gigabytes_and_rejects_gigabits),
        cmocka_unit_test(metric_value_accepts_only_the_unit_of_its_metric),
        cmocka_unit_test(duration_without_unit_is_in_seconds),
        cmocka_unit_test(fraction_without_percent_sign_is_rejected),
        cmocka_unit_test(invalid_count_leaves_the_output_unchanged),
        cmocka_unit_test(range_includes_both_bounds),
        cmocka_unit_test(formatted_values_have_no_exponent),
    };
    return RUN_TESTS(tests);
}
