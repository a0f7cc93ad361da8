/* The rules and the stored form of a node's drain record. */
#include <errno.h>

#include "policy/action/drain_record.h"
#include "policy/action/slurm_comment.h"
#include "t/unit/lib/support.h"

enum { HOUR = 3600, DAY = 24 * HOUR, NOW = 100 * DAY };

/* n3's Comment after the drain and the recheck in samples/state-format-1. */
#define FORMAT_1_COMMENT                                                                           \
    "nccl-check={\"drains\":[[1799486839,0,\"GPU-n3-0\"]],\"returns\":[1799486844]}"

static struct drain_record parse_record(const char *comment)
{
    struct drain_record record;
    struct error error;
    assert_true(parse_slurm_comment(comment, &drain_record_schema, &record, &error));
    return record;
}

static void assert_formatted(const char *old_comment, const struct drain_record *record,
                             const char *expected)
{
    AUTO_FREE char *comment = format_slurm_comment(old_comment, &drain_record_schema, record);
    assert_string_equal(comment, expected);
}

TEST(format_1_comment_is_decoded_without_loss)
{
    CLEANUP(drain_record_free) struct drain_record record = parse_record(FORMAT_1_COMMENT);
    assert_int_equal(record.drain_count, 1);
    assert_int_equal(record.drains[0].time, 1799486839);
    assert_string_equal(record.drains[0].gpu_uuid_suffix, "GPU-n3-0");
    assert_int_equal(record.resume_count, 1);
    assert_int_equal(record.resume_times[0], 1799486844);
    assert_formatted(nullptr, &record, FORMAT_1_COMMENT);
}

TEST(saved_reason_and_threshold_miss_survive_a_round_trip)
{
    static const char comment[] = "nccl-check={\"reason\":\"why\",\"all_slow\":[5,\"0123abcd\"]}";
    CLEANUP(drain_record_free) struct drain_record record = parse_record(comment);
    assert_formatted(nullptr, &record, comment);
}

TEST(text_of_the_site_stays_around_the_record)
{
    struct drain_record record = {};
    assert_formatted("rack 4", &record, "rack 4 nccl-check={}");
    assert_formatted("rack 4 " FORMAT_1_COMMENT " slot 2", &record, "rack 4 nccl-check={} slot 2");
    assert_true(is_comment_foreign_json("{\"rack\":4}"));
    assert_false(is_comment_foreign_json("rack 4"));
}

TEST(damaged_record_is_empty_and_can_be_replaced)
{
    static const char *const comments[] = {
        "nccl-check={\"drains\":7}",
        "nccl-check={\"drains\":[[2]]}",
        "nccl-check={\"drains\":[[1,0,\"longer than a suffix\"]]}",
        "nccl-check={\"returns\":[\"now\"]}",
        "nccl-check={\"all_slow\":[1,2]}",
    };
    for (size_t i = 0; i < COUNT_OF(comments); i++) {
        CLEANUP(drain_record_free) struct drain_record record = {};
        struct error error;
        assert_true(parse_slurm_comment(comments[i], &drain_record_schema, &record, &error));
        assert_false(has_fault_survived_replacements(&record, 2, 0, "b"));
        drain_record_add_drain(&record, 2, 0, "b");
        assert_formatted(comments[i], &record, "nccl-check={\"drains\":[[2,0,\"b\"]]}");
    }
}

TEST(damaged_items_do_not_discard_the_valid_ones)
{
    const char *comment = "nccl-check={\"drains\":[[1,0],[2,0,\"a\"],[3]],"
                          "\"returns\":[4,\"x\",5],\"reason\":6,\"all_slow\":7}";
    CLEANUP(drain_record_free) struct drain_record record = {};
    struct error error;
    assert_true(parse_slurm_comment(comment, &drain_record_schema, &record, &error));
    assert_formatted(comment, &record, "nccl-check={\"drains\":[[2,0,\"a\"]],\"returns\":[4,5]}");
}

TEST(missing_or_truncated_record_is_not_found)
{
    static const char *const comments[] = {nullptr, "rack 4", "nccl-check={\"drains\":[[1,"};
    for (size_t i = 0; i < COUNT_OF(comments); i++) {
        struct drain_record record;
        struct error error;
        assert_false(parse_slurm_comment(comments[i], &drain_record_schema, &record, &error));
        assert_int_equal(error.code, ENOENT);
        assert_int_equal(record.drain_count, 0);
    }
}

TEST(three_replacements_in_a_day_stop_drains)
{
    CLEANUP(drain_record_free) struct drain_record record = {};
    static const char *const uuids[] = {"GPU-00000001", "GPU-00000002", "GPU-00000003"};
    for (size_t i = 0; i < COUNT_OF(uuids); i++) {
        assert_false(has_fault_survived_replacements(&record, NOW, 0, uuids[i]));
        drain_record_add_drain(&record, NOW, 0, uuids[i]);
    }
    assert_true(has_fault_survived_replacements(&record, NOW, 0, "GPU-00000004"));
    assert_false(has_fault_survived_replacements(&record, NOW, 0, "GPU-00000003"));
    assert_false(has_fault_survived_replacements(&record, NOW, 1, "GPU-00000004"));
    assert_false(has_fault_survived_replacements(&record, NOW + DAY, 0, "GPU-00000004"));
    drain_record_add_drain(&record, NOW + 1, 0, nullptr);
    assert_int_equal(record.drain_count, 3);
    assert_string_equal(record.drains[0].gpu_uuid_suffix, "00000002");
}

TEST(two_resumes_in_a_week_are_flapping)
{
    CLEANUP(drain_record_free) struct drain_record record = {.saved_reason = xstrdup("why")};
    drain_record_add_resume(&record, NOW - 7 * DAY);
    assert_null(record.saved_reason);
    drain_record_add_resume(&record, NOW - 6 * DAY);
    assert_false(is_node_flapping(&record, NOW));
    drain_record_add_resume(&record, NOW);
    assert_true(is_node_flapping(&record, NOW));
    assert_int_equal(record.resume_count, 2);
}

static const struct missed_threshold rail_miss = {TEST_RAIL, 1024, .threshold = 50,
                                                  .best_value = 40};

TEST(threshold_miss_expires_after_six_hours)
{
    CLEANUP(drain_record_free) struct drain_record record = {};
    assert_false(has_recent_threshold_miss(&record, 1, "", &rail_miss));
    drain_record_set_threshold_miss(&record, NOW, "digest", &rail_miss, 1);
    assert_true(has_recent_threshold_miss(&record, NOW + 6 * HOUR - 1, "digest", &rail_miss));
    assert_false(has_recent_threshold_miss(&record, NOW + 6 * HOUR, "digest", &rail_miss));
}

TEST(threshold_miss_explains_only_its_test_size_and_value)
{
    CLEANUP(drain_record_free) struct drain_record record = {};
    drain_record_set_threshold_miss(&record, NOW, "digest", &rail_miss, 1);
    static const struct {
        struct missed_threshold miss;
        bool is_explained;
    } cases[] = {
        {{TEST_RAIL, 1024, 50, 35}, true},
        {{TEST_RAIL, 1024, 50, 30}, false},
        {{TEST_RAIL, 2048, 50, 40}, false},
        {{TEST_NODE, 1024, 50, 40}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(has_recent_threshold_miss(&record, NOW, "digest", &cases[i].miss),
                         cases[i].is_explained);
}

static const struct failure_signature slow_rail = {STAGE_RAIL, .value = 20};

TEST(slow_uplink_explains_slowness_for_six_hours_and_guides_retests_for_three_days)
{
    struct drain_record record = {.failure = {NOW, FAILURE_SLOW_UPLINK, slow_rail}};
    assert_true(is_behind_slow_uplink(&record, NOW + 6 * HOUR - 1, &slow_rail));
    assert_false(is_behind_slow_uplink(&record, NOW + 6 * HOUR, &slow_rail));
    assert_true(has_similar_failure(&record, NOW + 3 * DAY - 1, &slow_rail));
    assert_false(has_similar_failure(&record, NOW + 3 * DAY, &slow_rail));
}

TEST(similar_failures_have_one_stage_and_kind_and_a_close_value_or_one_gpu)
{
    static const struct {
        struct failure_signature first, second;
        bool are_similar;
    } cases[] = {
        {{STAGE_RAIL, .value = 20}, {STAGE_RAIL, .value = 17}, true},
        {{STAGE_RAIL, .value = 20}, {STAGE_RAIL, .value = 15}, false},
        {{STAGE_RAIL, .value = 20}, {STAGE_RAIL}, true},
        {{STAGE_RAIL, .value = 20}, {STAGE_NODE, .value = 20}, false},
        {{STAGE_RAIL}, {STAGE_RAIL, true}, false},
        {{STAGE_RAIL, true, 1}, {STAGE_RAIL, true, 1}, true},
        {{STAGE_RAIL, true, 1}, {STAGE_RAIL, true, 2}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(are_failures_similar(&cases[i].first, &cases[i].second),
                         cases[i].are_similar);
}

TEST(quarantine_usage_accumulates_until_a_day_passes_or_the_node_is_drained)
{
    CLEANUP(drain_record_free) struct drain_record record = {};
    drain_record_add_quarantine(&record, NOW, 500);
    drain_record_add_quarantine(&record, NOW + 100, -400);
    drain_record_add_quarantine(&record, NOW + HOUR, 50);
    assert_int_equal(get_recent_quarantine_seconds(&record, NOW + 25 * HOUR - 1), 150);
    assert_int_equal(get_recent_quarantine_seconds(&record, NOW + 25 * HOUR), 0);
    drain_record_add_drain(&record, NOW + 2 * HOUR, 0, nullptr);
    assert_int_equal(get_recent_quarantine_seconds(&record, NOW + 2 * HOUR), 0);
}

TEST(findings_survive_a_round_trip_and_a_later_copy_resolves_them)
{
    CLEANUP(drain_record_free)
    struct drain_record record = {};
    drain_record_set_failure(
        &record,
        &(struct failure_record){NOW, FAILURE_UNRESOLVED, slow_rail, true, {(char *[]){"n1"}, 1}});
    drain_record_set_threshold_miss(&record, NOW, "digest", &rail_miss, 1);
    drain_record_add_quarantine(&record, NOW, 30);
    AUTO_FREE char *comment = format_slurm_comment(nullptr, &drain_record_schema, &record);
    CLEANUP(drain_record_free) struct drain_record parsed = parse_record(comment);
    CLEANUP(drain_record_free) struct drain_record merged = {};
    drain_record_merge(&merged, &parsed);
    assert_true(has_recent_threshold_miss(&merged, NOW, "digest", &rail_miss));
    assert_true(has_similar_failure(&merged, NOW, &slow_rail));
    assert_int_equal(get_recent_quarantine_seconds(&merged, NOW), 30);
    assert_true(merged.failure.has_same_switch_reference_peer);
    assert_strings(&merged.failure.tested_peers, "n1");
    drain_record_resolve_failure(&record, NOW + 1);
    drain_record_merge(&merged, &record);
    assert_false(has_similar_failure(&merged, NOW + 1, &slow_rail));
}

TEST(merge_takes_the_later_copy_of_each_part)
{
    CLEANUP(drain_record_free)
    struct drain_record record =
        parse_record("nccl-check={\"drains\":[[1,0,\"a\"]],\"returns\":[9]}");
    CLEANUP(drain_record_free)
    struct drain_record other = parse_record("nccl-check={\"drains\":[[2,0,\"b\"]],\"returns\":[7,"
                                             "8],\"reason\":\"why\",\"all_slow\":[3,\"d\"]}");
    drain_record_merge(&record, &other);
    assert_formatted(nullptr, &record,
                     "nccl-check={\"drains\":[[2,0,\"b\"]],\"returns\":[9],\"reason\":\"why\","
                     "\"all_slow\":[3,\"d\"]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_comment_is_decoded_without_loss),
        cmocka_unit_test(saved_reason_and_threshold_miss_survive_a_round_trip),
        cmocka_unit_test(text_of_the_site_stays_around_the_record),
        cmocka_unit_test(damaged_record_is_empty_and_can_be_replaced),
        cmocka_unit_test(damaged_items_do_not_discard_the_valid_ones),
        cmocka_unit_test(missing_or_truncated_record_is_not_found),
        cmocka_unit_test(three_replacements_in_a_day_stop_drains),
        cmocka_unit_test(two_resumes_in_a_week_are_flapping),
        cmocka_unit_test(threshold_miss_expires_after_six_hours),
        cmocka_unit_test(threshold_miss_explains_only_its_test_size_and_value),
        cmocka_unit_test(
            slow_uplink_explains_slowness_for_six_hours_and_guides_retests_for_three_days),
        cmocka_unit_test(similar_failures_have_one_stage_and_kind_and_a_close_value_or_one_gpu),
        cmocka_unit_test(quarantine_usage_accumulates_until_a_day_passes_or_the_node_is_drained),
        cmocka_unit_test(findings_survive_a_round_trip_and_a_later_copy_resolves_them),
        cmocka_unit_test(merge_takes_the_later_copy_of_each_part),
    };
    return RUN_TESTS(tests);
}
