/* The thresholds and fabric groups that calibration derives from reports. */
#include "policy/report/calibration.h"
#include "t/unit/lib/support.h"

enum { TEST_BYTES = 1 << 20 };

/* `node_names` are separated by blanks. */
static void add_result(struct report *report, enum test test, const char *node_names, double value)
{
    *PUSH(report->results, report->result_count) = (struct test_result){
        .test = test, .node_names = strings_split(node_names, " "), TEST_BYTES, value};
}

static struct proposed_threshold_list propose_for_report(const struct report *report)
{
    uint64_t sizes[TEST_COUNT];
    for (int test = 0; test < TEST_COUNT; test++)
        sizes[test] = TEST_BYTES;
    return propose_thresholds(report, 1, sizes);
}

TEST(a_threshold_is_below_the_median_and_the_slowest_best_result)
{
    CLEANUP(report_free) struct report report = {};
    add_result(&report, TEST_NODE, "n1", 400);
    add_result(&report, TEST_NODE, "n2", 100);
    add_result(&report, TEST_NODE, "n2", 401);
    add_result(&report, TEST_NODE, "n3", 360);
    add_result(&report, TEST_RAIL, "n1 n2", 46);
    CLEANUP(proposed_threshold_list_free)
    struct proposed_threshold_list list = propose_for_report(&report);
    assert_int_equal(list.count, 2);
    assert_int_equal(list.items[0].measurement_count, 3);
    assert_doubles_equal(list.items[0].median, 400);
    assert_doubles_equal(list.items[0].slowest, 360);
    assert_near(list.items[0].min_value, 351, 1);
    assert_null(list.items[0].node_count_text);
    assert_int_equal(list.items[1].measurement_count, 2);
    assert_near(list.items[1].min_value, 39.1, 0.11);
}

TEST(a_range_of_job_sizes_uses_the_results_at_both_ends)
{
    CLEANUP(report_free) struct report report = {};
    add_result(&report, TEST_ALLREDUCE, "a b", 340);
    add_result(&report, TEST_ALLREDUCE, "a b c d", 300);
    add_result(&report, TEST_ALLREDUCE, "a b c d e f", 320);
    CLEANUP(proposed_threshold_list_free)
    struct proposed_threshold_list list = propose_for_report(&report);
    assert_int_equal(list.count, 3);
    assert_string_equal(list.items[0].node_count_text, "2");
    assert_string_equal(list.items[1].node_count_text, "4");
    assert_string_equal(list.items[2].node_count_text, "5-6");
    assert_doubles_equal(list.items[2].slowest, 300);
}

TEST(a_slow_test_is_calibrated_at_a_smaller_size)
{
    CLEANUP(report_free) struct report report = {};
    add_result(&report, TEST_NODE, "n1", 400);
    add_result(&report, TEST_RAIL, "n1 n2", 0.1);
    assert_int_equal(choose_calibration_size(&report, TEST_NODE, TEST_BYTES), 256 << 20);
    assert_int_equal(choose_calibration_size(&report, TEST_RAIL, TEST_BYTES), 8 << 20);
}

TEST(slow_paths_divide_the_fabric_unless_a_fast_one_joins_the_groups)
{
    CLEANUP(report_free) struct report report = {};
    for (int number = 1; number <= 4; number++)
        PUSH(report.nodes, report.node_count)->name = xformat("n%d", number);
    add_result(&report, TEST_RAIL, "n1 n3", 46);
    add_result(&report, TEST_RAIL, "n4 n2", 46);
    add_result(&report, TEST_RAIL, "n1 n2", 23);
    CLEANUP(node_group_list_free) struct node_group_list groups = find_fabric_groups(&report, 0.15);
    assert_int_equal(groups.count, 2);
    assert_strings(&groups.items[0], "n1|n3");
    assert_strings(&groups.items[1], "n2|n4");
    add_result(&report, TEST_RAIL, "n2 n1", 45);
    assert_int_equal(find_fabric_groups(&report, 0.15).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_is_below_the_median_and_the_slowest_best_result),
        cmocka_unit_test(a_range_of_job_sizes_uses_the_results_at_both_ends),
        cmocka_unit_test(a_slow_test_is_calibrated_at_a_smaller_size),
        cmocka_unit_test(slow_paths_divide_the_fabric_unless_a_fast_one_joins_the_groups),
    };
    return RUN_TESTS(tests);
}
