/* Tests of the selection of a threshold, from directives. */
#include <limits.h>

#include "policy/model/threshold.h"
#include "t/unit/lib/support.h"

#define RAIL "#NcclCheck Test=rail "

static constexpr uint64_t MIB = 1 << 20;

static const struct threshold_target whole_nodes = {4, 8, true, "NVIDIA H100 80GB HBM3"};
static const struct threshold_target half_nodes = {4, 4, false, "NVIDIA H100 80GB HBM3"};

static double get_threshold(const char *lines, enum test test, uint64_t bytes,
                            struct threshold_target target)
{
    CLEANUP(settings_free)
    struct settings settings = resolve_conf_lines(lines, "gpu", target.node_count);
    return find_threshold_value(&settings.thresholds, test, bytes, &target);
}

static double get_rail_threshold(const char *lines)
{
    return get_threshold(lines, TEST_RAIL, 64 * MIB, whole_nodes);
}

TEST(threshold_applies_only_to_its_test_size_and_partition)
{
    const char *lines = RAIL "Size=1M MinBusBW=5\n" RAIL "Size=2M MinBusBW=6 PartitionName=debug";
    assert_doubles_equal(get_threshold(lines, TEST_RAIL, MIB, whole_nodes), 5);
    assert_doubles_equal(get_threshold(lines, TEST_RAIL, 2 * MIB, whole_nodes), 0);
    assert_doubles_equal(get_threshold(lines, TEST_NODE, MIB, whole_nodes), 0);
}

TEST(threshold_without_size_applies_to_the_largest_size)
{
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=40"), 40);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=40\n" RAIL "Size=1M MinBusBW=5"), 40);
    const char *lines = RAIL "Size=1G MinBusBW=45\n" RAIL "MinBusBW=40";
    assert_doubles_equal(get_rail_threshold(lines), 0);
    assert_doubles_equal(get_threshold(lines, TEST_RAIL, 1024 * MIB, whole_nodes), 40);
}

TEST(test_without_threshold_is_limited_to_the_largest_configured_size)
{
    CLEANUP(settings_free)
    struct settings settings = resolve_conf_lines(RAIL "Size=8M MinBusBW=5", "gpu", 0);
    assert_int_equal(get_largest_test_size(&settings.thresholds, TEST_BROADCAST, &whole_nodes),
                     8 * MIB);
    assert_int_equal(get_largest_test_size(&(struct threshold_list){}, TEST_BROADCAST, nullptr),
                     256 * MIB);
}

TEST(only_applicable_thresholds_set_the_largest_size)
{
    CLEANUP(settings_free)
    struct settings settings = resolve_conf_lines(
        RAIL "Size=1M MinBusBW=5\n" RAIL "Size=1G MinBusBW=45 NodeCount=8-", "gpu", 0);
    assert_int_equal(get_largest_test_size(&settings.thresholds, TEST_RAIL, &whole_nodes), MIB);
    assert_int_equal(get_largest_test_size(&settings.thresholds, TEST_RAIL, nullptr), 1024 * MIB);
    assert_int_equal(get_largest_test_size(&settings.thresholds, TEST_NODE, nullptr), 256 * MIB);
}

TEST(most_specific_and_then_last_threshold_takes_precedence)
{
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1\n" RAIL "MinBusBW=2"), 2);
    assert_doubles_equal(
        get_rail_threshold(RAIL "MinBusBW=1 PartitionName=gpu\n" RAIL "MinBusBW=2"), 1);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 NodeCount=4\n" RAIL "MinBusBW=2"), 1);
    assert_doubles_equal(
        get_rail_threshold(RAIL "MinBusBW=1 NodeCount=4\n" RAIL "MinBusBW=2 GpuModel=H100"), 2);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 NodeCount=4 GpusPerNode=8\n" RAIL
                                                 "MinBusBW=2 PartitionName=gpu"),
                         1);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 NodeCount=4\n" RAIL
                                                 "MinBusBW=2 NodeCount=2-\n" RAIL
                                                 "MinBusBW=3 NodeCount=4"),
                         3);
    assert_doubles_equal(
        get_rail_threshold(RAIL "MinBusBW=0 PartitionName=gpu\n" RAIL "MinBusBW=2"), 0);
}

TEST(partial_node_needs_a_rail_threshold_or_gpus_per_node)
{
    const char *lines = "#NcclCheck Test=node MinBusBW=400\n" RAIL "MinBusBW=40";
    assert_doubles_equal(get_threshold(lines, TEST_NODE, 256 * MIB, whole_nodes), 400);
    assert_doubles_equal(get_threshold(lines, TEST_NODE, 256 * MIB, half_nodes), 0);
    assert_doubles_equal(get_threshold(lines, TEST_RAIL, 64 * MIB, half_nodes), 40);
    lines = "#NcclCheck Test=node GpusPerNode=2-4 MinBusBW=200";
    assert_doubles_equal(get_threshold(lines, TEST_NODE, 256 * MIB, half_nodes), 200);
    assert_doubles_equal(get_threshold(lines, TEST_NODE, 256 * MIB, whole_nodes), 0);
}

TEST(gpu_model_matches_by_whole_words)
{
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 GpuModel=h100_80gb"), 1);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 GpuModel=\"NVIDIA H100 80GB HBM3\""),
                         1);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 GpuModel=H10"), 0);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 GpuModel=100"), 0);
    assert_doubles_equal(get_rail_threshold(RAIL "MinBusBW=1 GpuModel=HBM3e"), 0);
}

TEST(schema_preserves_all_fields)
{
    CLEANUP(settings_free)
    struct settings settings = resolve_conf_lines(
        RAIL "PartitionName=gpu Size=16G MinBusBW=4.25 NodeCount=3- GpusPerNode=2-4 GpuModel=A10",
        "gpu", 0);
    AUTO_FREE char *text =
        schema_format(&threshold_list_schema, &settings.thresholds, (struct json_style){});
    CLEANUP(threshold_list_free) struct threshold_list decoded = {};
    assert_true(
        schema_parse(&threshold_list_schema, text, strlen(text), &decoded, &(struct error){}));
    assert_int_equal(decoded.count, 1);
    const struct threshold *threshold = &decoded.items[0];
    assert_true(threshold->is_partition_specific && threshold->test == TEST_RAIL);
    assert_int_equal(threshold->bytes, 16384 * MIB);
    assert_doubles_equal(threshold->min_value, 4.25);
    assert_true(threshold->node_count.low == 3 && threshold->node_count.high == INT_MAX);
    assert_true(threshold->gpus_per_node.low == 2 && threshold->gpus_per_node.high == 4);
    assert_string_equal(threshold->gpu_model, "A10");
}

static void assert_decoding_fails(const char *text, const char *expected_field)
{
    struct threshold_list decoded;
    struct error error;
    assert_false(schema_parse(&threshold_list_schema, text, strlen(text), &decoded, &error));
    assert_contains(error.message, expected_field);
}

TEST(schema_rejects_an_unknown_test_and_a_missing_field)
{
    assert_decoding_fails("{\"items\": [{\"test\": \"ring\"}]}", "items[0].test");
    assert_decoding_fails("{\"items\": [{\"test\": \"rail\"}]}", "is_partition_specific");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threshold_applies_only_to_its_test_size_and_partition),
        cmocka_unit_test(threshold_without_size_applies_to_the_largest_size),
        cmocka_unit_test(test_without_threshold_is_limited_to_the_largest_configured_size),
        cmocka_unit_test(only_applicable_thresholds_set_the_largest_size),
        cmocka_unit_test(most_specific_and_then_last_threshold_takes_precedence),
        cmocka_unit_test(partial_node_needs_a_rail_threshold_or_gpus_per_node),
        cmocka_unit_test(gpu_model_matches_by_whole_words),
        cmocka_unit_test(schema_preserves_all_fields),
        cmocka_unit_test(schema_rejects_an_unknown_test_and_a_missing_field),
    };
    return RUN_TESTS(tests);
}
