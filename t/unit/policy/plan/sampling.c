/* Tests of the rules for the number of samples of a step, and for its result. */
#include "policy/plan/sampling.h"
#include "policy/model/check.h"
#include "t/unit/lib/support.h"

static constexpr struct sample_timing STEADY = {.seconds = 0.07F, .expected_seconds = 0.08F};

enum { PLANNED_COUNT = 3 };

static bool is_first_sample_sufficient(const struct sample_timing *timings, int rank_count,
                                       bool is_retest)
{
    return choose_sample_count(timings, rank_count, PLANNED_COUNT,
                               (struct sampling_options){.is_retest = is_retest}) == 1;
}

static int count_samples(struct sample_timing timing)
{
    return choose_sample_count(&timing, 1, PLANNED_COUNT, (struct sampling_options){});
}

/* For four ranks in a first round, of which one has `one_rank` and three have `other_ranks`. */
static bool is_sample_sufficient(struct sample_timing one_rank, struct sample_timing other_ranks)
{
    struct sample_timing timings[] = {other_ranks, other_ranks, one_rank, other_ranks};
    return is_first_sample_sufficient(timings, COUNT_OF(timings), false);
}

TEST(long_sample_suffices_if_any_rank_expected_its_duration)
{
    struct sample_timing overrun = {.seconds = 0.072F, .expected_seconds = 0.023F};
    assert_true(is_sample_sufficient(STEADY, STEADY));
    assert_true(is_sample_sufficient(STEADY, overrun));
    assert_false(is_sample_sufficient(overrun, overrun));
}

TEST(sample_without_expected_duration_is_insufficient)
{
    struct sample_timing first_step = {.seconds = 2};
    assert_false(is_sample_sufficient(first_step, first_step));
}

TEST(sample_that_is_short_on_one_rank_is_insufficient)
{
    assert_false(is_sample_sufficient((struct sample_timing){0.049F, 0.08F},
                                      (struct sample_timing){0.051F, 0.08F}));
}

TEST(sample_with_long_enqueue_time_is_insufficient)
{
    assert_false(is_sample_sufficient(
        (struct sample_timing){0.07F, 0.08F, .enqueue_seconds = 0.002F}, STEADY));
}

TEST(sample_in_which_ranks_waited_for_a_late_rank_is_insufficient)
{
    struct sample_timing delayed = {.seconds = 0.09F, .expected_seconds = 0.3F};
    assert_true(is_sample_sufficient(delayed, delayed));
    assert_false(is_sample_sufficient(STEADY, delayed));
}

TEST(retest_has_stricter_limits)
{
    assert_false(is_first_sample_sufficient(&STEADY, 1, true));
    assert_true(is_first_sample_sufficient(&(struct sample_timing){0.5F, 0.5F}, 1, true));
    struct sample_timing unequal[] = {{0.5F, 0.5F}, {0.55F, 0.55F}};
    assert_true(is_first_sample_sufficient(unequal, 2, false));
    assert_false(is_first_sample_sufficient(unequal, 2, true));
}

TEST(short_samples_fill_25_ms)
{
    /* 64M at 400 Gb/s. */
    assert_int_equal(count_samples((struct sample_timing){0.0014F, 0.002F}), 18);
    assert_int_equal(count_samples((struct sample_timing){0.02F, 0.02F}), PLANNED_COUNT);
    assert_int_equal(count_samples((struct sample_timing){0.0001F}), MAX_SAMPLE_COUNT);
    assert_int_equal(count_samples((struct sample_timing){}), MAX_SAMPLE_COUNT);
}

TEST(connection_time_in_the_first_sample_does_not_lower_the_count)
{
    assert_int_equal(count_samples((struct sample_timing){0.2F, 0.0014F, 0.2F}), 18);
}

TEST(concurrent_retest_never_stops_after_one_sample)
{
    struct sample_timing timing = {0.5F, 0.5F};
    struct sampling_options options = {.is_concurrent = true};
    assert_int_equal(choose_sample_count(&timing, 1, PLANNED_COUNT, options), 1);
    options.is_retest = true;
    assert_int_equal(choose_sample_count(&timing, 1, PLANNED_COUNT, options), PLANNED_COUNT);
}

TEST(result_is_the_lower_quartile_of_the_valid_samples)
{
    assert_doubles_equal(select_sample_seconds((double[]){9, 2, 1, 3}, 4, false), 1);
    assert_doubles_equal(select_sample_seconds((double[]){9, 8, 7, 6, 5, 4, 3, 2, 1}, 9, false), 3);
    assert_doubles_equal(select_sample_seconds((double[]){0, 2, -1}, 3, false), 2);
    assert_doubles_equal(select_sample_seconds((double[]){0}, 1, false), 0);
}

TEST(concurrent_result_ignores_a_last_sample_that_had_the_link_alone)
{
    assert_doubles_equal(select_sample_seconds((double[]){2, 2, 1}, 3, true), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_sample_suffices_if_any_rank_expected_its_duration),
        cmocka_unit_test(sample_without_expected_duration_is_insufficient),
        cmocka_unit_test(sample_that_is_short_on_one_rank_is_insufficient),
        cmocka_unit_test(sample_with_long_enqueue_time_is_insufficient),
        cmocka_unit_test(sample_in_which_ranks_waited_for_a_late_rank_is_insufficient),
        cmocka_unit_test(retest_has_stricter_limits),
        cmocka_unit_test(short_samples_fill_25_ms),
        cmocka_unit_test(connection_time_in_the_first_sample_does_not_lower_the_count),
        cmocka_unit_test(concurrent_retest_never_stops_after_one_sample),
        cmocka_unit_test(result_is_the_lower_quartile_of_the_valid_samples),
        cmocka_unit_test(concurrent_result_ignores_a_last_sample_that_had_the_link_alone),
    };
    return RUN_TESTS(tests);
}
