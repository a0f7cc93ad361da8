/* Property tests of the parser of nccl-tests logs. The variable SEED selects other random logs. */
#include <stdio.h>
#include <sys/param.h>

#include "policy/nccl_tests/log_parser.h"
#include "t/unit/lib/log_generator.h"
#include "t/unit/lib/support.h"

enum { TRIAL_COUNT = 3000 };

static struct random create_trial_random(int trial)
{
    const char *seed = getenv("SEED");
    return create_random_stream(seed ? strtoull(seed, nullptr, 10) : 0, (uint64_t)trial);
}

/* The result has no run if the log is rejected. */
static struct perf_log parse_in_chunks(const char *text, struct random *random)
{
    struct perf_log log = {};
    struct error error;
    for (size_t remaining = strlen(text), chunk_size; remaining > 0;
         text += chunk_size, remaining -= chunk_size) {
        chunk_size = 1 + (size_t)draw_index(random, 200);
        chunk_size = MIN(chunk_size, remaining);
        assert_true(perf_log_feed(&log, text, chunk_size, &error));
    }
    if (!perf_log_finish(&log, &error))
        assert_int_equal(log.run_count, 0);
    return log;
}

/* Prints the log `text` itself, because cmocka would truncate it. */
static void assert_for_log(bool condition, const char *failure, const char *text)
{
    if (condition)
        return;
    fputs(text, stderr);
    fail_msg("%s in the log above", failure);
}

/* Rows of a few bytes differ only by rounding, so their fragments are interchangeable. */
static bool is_row_generated(const struct perf_row *row, const struct generated_run *generated)
{
    double busbw = row->results[OUT_OF_PLACE].busbw;
    for (int i = 0; i < generated->row_count; i++)
        if (generated->rows[i].bytes == row->bytes)
            return generated->rows[i].busbw == busbw ||
                   MAX(generated->rows[i].busbw, busbw) <= 0.02;
    return false;
}

static void assert_no_spurious_results(const struct perf_run *run,
                                       const struct generated_run *generated, const char *text)
{
    for (int i = 0; i < run->row_count; i++)
        assert_for_log(is_row_generated(&run->rows[i], generated), "a row is spurious", text);
    assert_for_log(!run->has_wrong_values, "wrong values are spurious", text);
}

static void assert_fully_parsed(const struct perf_run *run, const struct generated_run *generated,
                                const char *text)
{
    assert_no_spurious_results(run, generated, text);
    assert_for_log(run->row_count == generated->row_count && !run->malformed_row_count,
                   "a row is lost", text);
    assert_int_equal(run->rank_count, generated->rank_count);
    assert_int_equal(get_perf_run_node_count(run), generated->node_count);
    assert_int_equal(get_perf_run_outcome(run), OUTCOME_OK);
}

TEST(layout_and_style_do_not_change_the_result)
{
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        struct random random = create_trial_random(trial);
        struct generated_run generated[3];
        int count = 1 + draw_index(&random, COUNT_OF(generated));
        AUTO_FREE char *text = nullptr;
        for (int i = 0; i < count; i++) {
            generated[i] = generate_run(&random);
            AUTO_FREE char *part = format_log_lines(&generated[i].lines, &random);
            xappend(&text, "%s", part);
            strings_free(&generated[i].lines);
        }
        CLEANUP(perf_log_free) struct perf_log log = parse_in_chunks(text, &random);
        assert_int_equal(log.run_count, count);
        for (int i = 0; i < count; i++)
            assert_fully_parsed(&log.runs[i], &generated[i], text);
    }
}

/* Asserts that logs from `corrupt` give no spurious results. Returns the fraction of their rows
 * that is still parsed. */
static double measure_parsed_row_fraction(char *(*corrupt)(struct strings *, struct random *))
{
    int generated_count = 0, parsed_count = 0;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        struct random random = create_trial_random(trial);
        struct generated_run generated = generate_run(&random);
        AUTO_FREE char *text = corrupt(&generated.lines, &random);
        CLEANUP(perf_log_free) struct perf_log log = parse_in_chunks(text, &random);
        generated_count += generated.row_count;
        for (int i = 0; i < log.run_count; i++) {
            assert_no_spurious_results(&log.runs[i], &generated, text);
            parsed_count += log.runs[i].row_count;
        }
        strings_free(&generated.lines);
    }
    return (double)parsed_count / generated_count;
}

static char *truncate_end(struct strings *lines, struct random *random)
{
    char *text = format_log_lines(lines, random);
    text[draw_index(random, (int)strlen(text))] = '\0';
    return text;
}

static char *truncate_start(struct strings *lines, struct random *random)
{
    char *text = format_log_lines(lines, random);
    const char *start = text + draw_index(random, (int)strlen(text));
    return memmove(text, start, strlen(start) + 1);
}

static char *drop_lines(struct strings *lines, struct random *random)
{
    for (int i = 0; i < lines->count; i++)
        if (!draw_index(random, 5))
            *lines->items[i] = '\0';
    return format_log_lines(lines, random);
}

static char *truncate_lines(struct strings *lines, struct random *random)
{
    size_t width = 60 + (size_t)draw_index(random, 100);
    for (int i = 0; i < lines->count; i++)
        lines->items[i][strnlen(lines->items[i], width)] = '\0';
    return format_log_lines(lines, random);
}

static char *wrap_lines(struct strings *lines, struct random *random)
{
    int width = 60 + draw_index(random, 100);
    char *text = nullptr;
    for (int i = 0; i < lines->count; i++)
        for (const char *rest = lines->items[i]; *rest; rest += strnlen(rest, (size_t)width))
            xappend(&text, "%.*s\n", width, rest);
    return text;
}

TEST(a_log_without_its_end_has_no_spurious_row)
{
    assert_true(measure_parsed_row_fraction(truncate_end) > 0.2);
}

TEST(a_log_without_its_start_has_no_spurious_row)
{
    assert_true(measure_parsed_row_fraction(truncate_start) > 0.5);
}

TEST(dropped_lines_give_no_spurious_row)
{
    assert_true(measure_parsed_row_fraction(drop_lines) > 0.6);
}

TEST(truncated_lines_give_no_spurious_row)
{
    assert_true(measure_parsed_row_fraction(truncate_lines) > 0.3);
}

TEST(wrapped_lines_give_no_spurious_row)
{
    assert_true(measure_parsed_row_fraction(wrap_lines) > 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layout_and_style_do_not_change_the_result),
        cmocka_unit_test(a_log_without_its_end_has_no_spurious_row),
        cmocka_unit_test(a_log_without_its_start_has_no_spurious_row),
        cmocka_unit_test(dropped_lines_give_no_spurious_row),
        cmocka_unit_test(truncated_lines_give_no_spurious_row),
        cmocka_unit_test(wrapped_lines_give_no_spurious_row),
    };
    return RUN_TESTS(tests);
}
