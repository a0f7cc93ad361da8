/* Tests the gates' tree, and how it identifies the nodes that delay a check. */
#include "t/unit/lib/support.h"

/* The gate is a program, so there is no library to link. */
#include "spank/gate/tree.c" // NOLINT(bugprone-suspicious-include)

TEST(test_each_follower_is_one_participant_of_its_parent)
{
    enum { MAX_NODE_COUNT = 90 };
    for (int node_count = 1; node_count <= MAX_NODE_COUNT; node_count++) {
        int follower_count = 0;
        for (int rank = 0; rank < node_count; rank++) {
            struct range children = get_child_ranks(rank, node_count);
            participant_mask mask = PARTICIPANT_SELF;
            for (int child_rank = children.low; child_rank <= children.high; child_rank++) {
                assert_int_equal(get_parent_rank(child_rank), rank);
                assert_false(mask & get_participant_bit(child_rank));
                mask |= get_participant_bit(child_rank);
                follower_count++;
            }
            assert_int_equal(get_all_participants(rank, node_count), mask);
        }
        assert_int_equal(follower_count, node_count - 1);
    }
}

/* In a job of seven nodes, where n2 is the parent of n6 and n7. */
static void assert_pending_nodes(participant_mask leader_mask, participant_mask n2_mask,
                                 const char *expected)
{
    CLEANUP(strings_free) struct strings names = strings_split("n1 n2 n3 n4 n5 n6 n7", " ");
    participant_mask masks[7] = {leader_mask, n2_mask};
    AUTO_FREE char *text = format_pending_nodes(&names, LEADER_RANK, masks);
    assert_string_equal(text, expected);
}

TEST(test_pending_nodes_are_traced_down_the_tree)
{
    participant_mask n2 = get_participant_bit(1), n3 = get_participant_bit(2);
    participant_mask n7 = get_participant_bit(6);
    assert_pending_nodes(PARTICIPANT_SELF, 0, "n1");
    assert_pending_nodes(n2, 0, "n2 (or a node that responds through it)");
    assert_pending_nodes(n2, PARTICIPANT_SELF, "n2");
    assert_pending_nodes(n2 | n3, n7, "n3 and n7");
    /* n2 has responded since it reported n7. */
    assert_pending_nodes(n3, n7, "n3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_follower_is_one_participant_of_its_parent),
        cmocka_unit_test(test_pending_nodes_are_traced_down_the_tree),
    };
    return RUN_TESTS(tests);
}
