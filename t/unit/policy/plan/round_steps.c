/* Tests of which tests and sizes each stage runs. */
#include "policy/plan/round_steps.h"
#include "t/unit/lib/support.h"

enum { GPU_COUNT = 2 };

static struct check create_check(int node_count, enum level level)
{
    struct check check = {.level = level};
    for (int i = 0; i < node_count; i++)
        check_add_node(&check, "node", UNKNOWN_SWITCH, GPU_COUNT);
    check_classify_nodes(&check);
    return check;
}

/* `expected` has a word TEST:SIZE for each step of a round of `stage`. */
static void assert_steps(const struct check *check, enum stage stage, const char *expected)
{
    CLEANUP(round_free) struct round round = {.stage = stage};
    round_add_group(&round, (int[]){0}, 1);
    add_stage_steps(check, &round);
    AUTO_FREE char *text = xstrdup("");
    for (int i = 0; i < round.step_count; i++)
        xappend(&text, "%s%s:%s", i > 0 ? " " : "", get_test(round.steps[i].test)->name,
                format_size(round.steps[i].bytes).text);
    assert_string_equal(text, expected);
    assert_int_equal(is_stage_scheduled(check, stage), round.step_count > 0);
}

TEST(quick_level_runs_one_warmup_size_before_the_default_size)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_QUICK);
    assert_steps(&check, STAGE_START, "");
    assert_steps(&check, STAGE_NODE, "node:16M node:256M");
    assert_steps(&check, STAGE_RAIL, "rail:4M rail:64M");
}

TEST(full_level_runs_a_series_of_warmup_sizes)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_FULL);
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_RAIL, .bytes = 1 << 16});
    assert_steps(&check, STAGE_RAIL, "rail:1K rail:4K rail:16K rail:64K");
}

TEST(supplementary_test_without_threshold_inherits_its_size)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_QUICK);
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_RAIL, .bytes = 1 << 20});
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_NODE, .bytes = 1 << 30});
    assert_steps(&check, STAGE_ALL_RAILS, "all_rails:64K all_rails:1M");
    assert_steps(&check, STAGE_NVLINK, "nvlink:64M nvlink:1G");
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_ALL_RAILS});
    assert_steps(&check, STAGE_ALL_RAILS, "all_rails:4M all_rails:64M");
}

TEST(node_of_unknown_model_adds_no_size)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_QUICK);
    replace_text(&check.nodes[0].gpu_model, "H100");
    check_classify_nodes(&check);
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_NODE});
    threshold_list_add(
        &check.thresholds,
        &(struct threshold){.test = TEST_RAIL, .bytes = 1 << 20, .gpu_model = "H100"});
    assert_steps(&check, STAGE_RAIL, "rail:64K rail:1M");
}

TEST(alltoall_moves_to_blocks_above_16_nodes)
{
    CLEANUP(check_free) struct check small = create_check(16, LEVEL_QUICK);
    assert_steps(&small, STAGE_WORLD, "allreduce:16M allreduce:256M alltoall:4M alltoall:64M");
    assert_steps(&small, STAGE_BLOCKS, "");
    assert_int_equal(get_block_count(&small), 1);
    CLEANUP(check_free) struct check large = create_check(17, LEVEL_QUICK);
    assert_steps(&large, STAGE_WORLD, "allreduce:16M allreduce:256M");
    assert_steps(&large, STAGE_BLOCKS, "alltoall:4M alltoall:64M");
    assert_int_equal(get_block_count(&large), 2);
}

TEST(optional_test_runs_at_full_level_or_with_a_threshold)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_FULL);
    assert_true(is_test_scheduled(&check, TEST_BROADCAST, STAGE_WORLD));
    assert_false(is_test_scheduled(&check, TEST_SENDRECV, STAGE_WORLD));
    check.level = LEVEL_QUICK;
    assert_false(is_test_scheduled(&check, TEST_BROADCAST, STAGE_WORLD));
    threshold_list_add(&check.thresholds, &(struct threshold){.test = TEST_BROADCAST});
    assert_true(is_test_scheduled(&check, TEST_BROADCAST, STAGE_WORLD));
}

TEST(per_gpu_stages_have_one_trial_for_each_gpu)
{
    CLEANUP(check_free) struct check check = create_check(2, LEVEL_QUICK);
    struct group one_node = {(int[]){0}, 1}, pair = {(int[]){0, 1}, 2};
    assert_int_equal(get_group_trial_count(&check, STAGE_GPU, &one_node), GPU_COUNT);
    assert_int_equal(get_group_rank_count(&check, STAGE_GPU, &one_node), 1);
    assert_int_equal(get_group_trial_count(&check, STAGE_RAIL, &pair), GPU_COUNT);
    assert_int_equal(get_group_rank_count(&check, STAGE_RAIL, &pair), 2);
    assert_int_equal(get_group_trial_count(&check, STAGE_WORLD, &pair), 1);
    assert_int_equal(get_group_rank_count(&check, STAGE_WORLD, &pair), 2 * GPU_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_level_runs_one_warmup_size_before_the_default_size),
        cmocka_unit_test(full_level_runs_a_series_of_warmup_sizes),
        cmocka_unit_test(supplementary_test_without_threshold_inherits_its_size),
        cmocka_unit_test(node_of_unknown_model_adds_no_size),
        cmocka_unit_test(alltoall_moves_to_blocks_above_16_nodes),
        cmocka_unit_test(optional_test_runs_at_full_level_or_with_a_threshold),
        cmocka_unit_test(per_gpu_stages_have_one_trial_for_each_gpu),
    };
    return RUN_TESTS(tests);
}
