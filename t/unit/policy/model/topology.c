/* Whether two NICs share a switch. */
#include "t/unit/lib/support.h"

#include "policy/model/topology.h"

static bool do_nodes_share_switch(int first_switch_id, int second_switch_id)
{
    struct node_topology first = create_node_topology(first_switch_id);
    struct node_topology second = create_node_topology(second_switch_id);
    return nics_share_switch(&first, ALL_RAILS, &second, ALL_RAILS);
}

TEST(only_equal_switch_ids_are_shared)
{
    assert_true(do_nodes_share_switch(0, 0));
    assert_false(do_nodes_share_switch(0, 1));
}

TEST(unknown_switch_is_never_shared)
{
    assert_false(do_nodes_share_switch(UNKNOWN_SWITCH, 0));
    assert_false(do_nodes_share_switch(0, UNKNOWN_SWITCH));
    assert_false(do_nodes_share_switch(UNKNOWN_SWITCH, UNKNOWN_SWITCH));
}

TEST(switch_of_a_node_applies_to_each_rail)
{
    struct node_topology node = create_node_topology(7);
    assert_int_equal(get_switch_id(&node, 3), 7);
    assert_true(nics_share_switch(&node, 0, &node, 3));
}

static struct node_topology create_discovered_topology(int first_switch_id, int second_switch_id)
{
    struct node_topology node = create_node_topology(UNKNOWN_SWITCH);
    set_rail_switch(&node, 1, second_switch_id);
    set_rail_switch(&node, 0, first_switch_id);
    return node;
}

TEST(discovered_switches_are_compared_by_rail)
{
    struct node_topology first = create_discovered_topology(0, 1);
    struct node_topology second = create_discovered_topology(0, 2);
    assert_true(nics_share_switch(&first, 0, &second, 0));
    assert_false(nics_share_switch(&first, 1, &second, 1));
    assert_false(nics_share_switch(&first, 2, &second, 2));
    assert_false(nics_share_switch(&first, ALL_RAILS, &second, ALL_RAILS));
    assert_int_equal(count_shared_switches(&first, &second), 1);
    set_rail_switch(&second, 1, 1);
    assert_true(nics_share_switch(&first, ALL_RAILS, &second, ALL_RAILS));
}

TEST(one_unknown_rail_makes_all_rails_unknown)
{
    struct node_topology node = create_discovered_topology(4, UNKNOWN_SWITCH);
    assert_int_equal(get_switch_id(&node, 0), 4);
    assert_int_equal(get_switch_id(&node, ALL_RAILS), UNKNOWN_SWITCH);
    assert_false(nics_share_switch(&node, ALL_RAILS, &node, ALL_RAILS));
}

TEST(switch_from_slurm_has_precedence)
{
    struct node_topology node = create_node_topology(7);
    set_rail_switch(&node, 0, 3);
    assert_int_equal(get_switch_id(&node, 0), 7);
}

TEST(switch_table_maps_names_and_ids)
{
    CLEANUP(switch_table_free) struct switch_table table = {};
    assert_int_equal(intern_switch_name(&table, "leaf1"), 0);
    assert_int_equal(intern_switch_name(&table, "leaf2"), 1);
    assert_int_equal(intern_switch_name(&table, "leaf1"), 0);
    assert_int_equal(intern_switch_name(&table, ""), UNKNOWN_SWITCH);
    assert_string_equal(get_switch_name(&table, 1), "leaf2");
    assert_null(get_switch_name(&table, UNKNOWN_SWITCH));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_equal_switch_ids_are_shared),
        cmocka_unit_test(unknown_switch_is_never_shared),
        cmocka_unit_test(switch_of_a_node_applies_to_each_rail),
        cmocka_unit_test(discovered_switches_are_compared_by_rail),
        cmocka_unit_test(one_unknown_rail_makes_all_rails_unknown),
        cmocka_unit_test(switch_from_slurm_has_precedence),
        cmocka_unit_test(switch_table_maps_names_and_ids),
    };
    return RUN_TESTS(tests);
}
