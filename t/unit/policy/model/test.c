/* Tests of the descriptor tables of tests and stages, and of the busbw formulas. */
#include "policy/model/test.h"
#include "t/unit/lib/support.h"

static constexpr uint64_t MIB = 1 << 20;

TEST(every_test_has_its_required_columns)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        const struct test_descriptor *row = get_test(test);
        assert_true(row->name && row->title && row->compute_value);
        assert_true(row->default_bytes >= MIN_TEST_BYTES);
        const struct metric *metric = row->metric;
        assert_true(metric->name && metric->value_syntax);
        /* Metrics that share a directive key must have the same unit. */
        assert_string_equal(find_metric_by_threshold_key(metric->threshold_key)->unit,
                            metric->unit);
        assert_int_not_equal(row->stage, STAGE_START);
        assert_false(get_stage(row->stage)->is_fault_search);
    }
    assert_null(test_descriptors[TEST_COUNT].name);
}

TEST(every_stage_has_its_required_columns)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        const struct stage_descriptor *row = get_stage(stage);
        assert_non_null(row->name);
        if (row->evaluation == EVALUATION_PER_NODE)
            assert_true(row->min_peer_margin > 0 && row->group_node_count > 0);
    }
    assert_null(stage_descriptors[STAGE_COUNT].name);
}

TEST(every_scheduled_test_is_parsed_from_its_name)
{
    for (enum test test = 0; test < TEST_COUNT; test++) {
        enum test parsed = TEST_COUNT;
        bool is_parsed = parse_test(get_test(test)->name, &parsed, &(struct error){});
        assert_int_equal(is_parsed, get_test(test)->schedule != SCHEDULE_NEVER);
        assert_int_equal(parsed, is_parsed ? test : TEST_COUNT);
    }
}

TEST(parser_accepts_aliases_and_lists_valid_names)
{
    enum test test;
    struct error error;
    assert_true(parse_test("All_Reduce", &test, &error));
    assert_int_equal(test, TEST_ALLREDUCE);
    assert_false(parse_test("ring", &test, &error));
    assert_contains(error.message, "node, rail, allreduce, alltoall, all_gather, reduce_scatter");
}

TEST(threshold_key_selects_the_metric)
{
    assert_ptr_equal(find_metric_by_threshold_key("minbusbw"), &busbw_metric);
    assert_null(find_metric_by_threshold_key("Size"));
}

/* The expected values are rows that nccl-tests printed for -b 256M on 80 ranks. */
TEST(busbw_matches_nccl_tests)
{
    assert_near(compute_test_value(TEST_ALLREDUCE, 256 * MIB, 80, 1888.93e-6), 280.67, 0.01);
    assert_near(compute_test_value(TEST_ALL_GATHER, 256 * MIB, 80, 1765.69e-6), 150.13, 0.01);
    assert_near(compute_test_value(TEST_REDUCE_SCATTER, 256 * MIB, 80, 1820.73e-6), 145.59, 0.01);
    assert_near(compute_test_value(TEST_ALLTOALL, 256 * MIB, 80, 5334.88e-6), 49.69, 0.01);
    assert_int_equal(get_transferred_bytes(TEST_ALLTOALL, 256 * MIB, 80), 268435200);
    assert_int_equal(get_transferred_bytes(TEST_ALLREDUCE, 256 * MIB, 80), 268435456);
}

TEST(node_and_rail_use_the_allreduce_factor_and_broadcast_has_none)
{
    assert_doubles_equal(compute_test_value(TEST_NODE, 1000000000, 8, 1), 1.75);
    assert_doubles_equal(compute_test_value(TEST_RAIL, 1000000000, 2, 1), 1);
    assert_doubles_equal(compute_test_value(TEST_BROADCAST, 1000000000, 8, 0.5), 2);
}

TEST(every_rank_gets_a_chunk_of_a_small_size)
{
    assert_int_equal(get_transferred_bytes(TEST_ALLTOALL, 1024, 128), 128 * 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_test_has_its_required_columns),
        cmocka_unit_test(every_stage_has_its_required_columns),
        cmocka_unit_test(every_scheduled_test_is_parsed_from_its_name),
        cmocka_unit_test(parser_accepts_aliases_and_lists_valid_names),
        cmocka_unit_test(threshold_key_selects_the_metric),
        cmocka_unit_test(busbw_matches_nccl_tests),
        cmocka_unit_test(node_and_rail_use_the_allreduce_factor_and_broadcast_has_none),
        cmocka_unit_test(every_rank_gets_a_chunk_of_a_small_size),
    };
    return RUN_TESTS(tests);
}
