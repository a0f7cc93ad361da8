/* Which rounds reuse the communicators of an earlier one. */
#include "runner/communicator_reuse.h"
#include "t/unit/lib/support.h"

enum { NODE_COUNT = 4, GPU_COUNT = 2 };

static struct check check;

static void reset_check(void)
{
    check_free(&check);
    check = (struct check){};
    for (int i = 0; i < NODE_COUNT; i++)
        check_add_node(&check, "n", UNKNOWN_SWITCH, GPU_COUNT);
}

/* `groups` has a word for each group, with a digit for each of its nodes. */
static void add_round(enum stage stage, const char *groups)
{
    struct round round = {.stage = stage};
    CLEANUP(strings_free) struct strings words = strings_split(groups, " ");
    for (int i = 0; i < words.count; i++) {
        int nodes[NODE_COUNT], node_count = 0;
        for (const char *digit = words.items[i]; *digit; digit++)
            nodes[node_count++] = *digit - '0';
        round_add_group(&round, nodes, node_count);
    }
    check_add_round(&check, &round);
}

/* All its trials succeed. */
static void run_round(enum stage stage, const char *groups)
{
    add_round(stage, groups);
    const struct round *round = &check.rounds[check.round_count - 1];
    for (int i = 0; i < round->group_count; i++)
        for (int rail = 0; rail < get_group_trial_count(&check, stage, &round->groups[i]); rail++)
            check_add_trial(&check, i, rail);
}

/* Adds a round of two `groups`, and asserts which rounds create their communicators. */
static void assert_communicator_rounds(enum stage stage, const char *groups, int first_expected,
                                       int second_expected)
{
    add_round(stage, groups);
    AUTO_FREE int *round_indexes = choose_communicator_rounds(&check);
    assert_int_equal(round_indexes[0], first_expected);
    assert_int_equal(round_indexes[1], second_expected);
}

TEST(all_rails_reuse_the_pairs_of_the_rail_round_in_any_order)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    assert_communicator_rounds(STAGE_ALL_RAILS, "32 01", 0, 0);
}

TEST(other_pairs_get_new_communicators)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    assert_communicator_rounds(STAGE_ALL_RAILS, "02 13", 1, 1);
}

TEST(a_round_that_has_reused_is_not_the_creator)
{
    reset_check();
    run_round(STAGE_RAIL, "01");
    run_round(STAGE_ALL_RAILS, "01 23");
    assert_communicator_rounds(STAGE_ALL_RAILS, "01 23", 0, 1);
}

TEST(a_rail_retest_reuses_nothing)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    assert_communicator_rounds(STAGE_RAIL, "01 23", 1, 1);
}

TEST(the_nvlink_stage_reuses_no_network_communicator)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    assert_communicator_rounds(STAGE_NVLINK, "01 23", 1, 1);
}

TEST(a_restart_of_either_node_ends_the_reuse)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    run_round(STAGE_START, "3");
    assert_communicator_rounds(STAGE_ALL_RAILS, "01 23", 0, 2);
}

TEST(a_failure_on_one_rail_ends_the_reuse)
{
    reset_check();
    run_round(STAGE_RAIL, "01 23");
    check.trials[1].outcome = OUTCOME_WRONG_DATA;
    assert_communicator_rounds(STAGE_ALL_RAILS, "01 23", 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_rails_reuse_the_pairs_of_the_rail_round_in_any_order),
        cmocka_unit_test(other_pairs_get_new_communicators),
        cmocka_unit_test(a_round_that_has_reused_is_not_the_creator),
        cmocka_unit_test(a_rail_retest_reuses_nothing),
        cmocka_unit_test(the_nvlink_stage_reuses_no_network_communicator),
        cmocka_unit_test(a_restart_of_either_node_ends_the_reuse),
        cmocka_unit_test(a_failure_on_one_rail_ends_the_reuse),
    };
    return RUN_TESTS(tests);
}
