/* How a difference in a node's NICs reaches the report. */
#include "t/unit/lib/fixture.h"

#include <string.h>

#include "policy/report/report_text.h"

enum { FULL_RATE_GBPS = 400 };

static void halve_rate_on_n1(int number, struct node *node)
{
    if (number == 1)
        node->nics[1].rate_gbps /= 2;
}

static void halve_rate_on_n1_with_history(int number, struct node *node)
{
    for (int i = 0; i < node->nic_count; i++)
        *PUSH(node->prior.nics, node->prior.nic_count) =
            (struct prior_nic){.name = xstrdup(node->nics[i].name),
                               .rate_gbps = FULL_RATE_GBPS,
                               .has_carried_rail = true};
    halve_rate_on_n1(number, node);
}

static void reroute_rail_on_n1(int number, struct node *node)
{
    if (number == 1)
        replace_text(&node->gpus[1].nic_name, "mlx5_0");
}

static void run_check(int node_count, void (*customize_node)(int number, struct node *node))
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 4);
    fixture.customize_node = customize_node;
    fixture_run_check(node_count);
}

static void difference_from_one_peer_makes_a_suspect(void **)
{
    run_check(2, halve_rate_on_n1);
    assert_verdict("fail/unresolved suspects=n1");
    assert_string_equal(get_primary_entry()->rule_id, "inventory-unconfirmed");
    assert_string_equal(get_primary_entry()->nic_name, "mlx5_1");
    run_check(3, halve_rate_on_n1);
    assert_verdict("fail/node culprits=n1");
}

static void single_node_is_warned_with_its_nic(void **)
{
    run_check(1, halve_rate_on_n1_with_history);
    assert_verdict("pass");
    assert_cause("nic-degraded");
    AUTO_FREE char *lines = format_report_lines(&fixture.report);
    assert_non_null(strstr(lines, "(n1: mlx5_1 runs at 200 Gb/s"));
}

static void single_node_gets_no_warning_about_the_network(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 2);
    inject_symptoms(1, SYMPTOM_SET(SYMPTOM_SOCKETS, SYMPTOM_RDMA_PORT_ACTIVE));
    fixture_run_check(1);
    assert_cause("");
}

static void slow_rerouted_rail_names_the_bypassed_nic(void **)
{
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 4);
    fixture.customize_node = reroute_rail_on_n1;
    inject_fault((struct fault){NETWORK_STAGES, 1, .rail_mask = 1 << 1, .busbw = 21});
    fixture_run_check(4);
    assert_verdict("fail/node culprits=n1");
    assert_string_equal(get_primary_entry()->nic_name, "mlx5_1");
    assert_string_equal(get_primary_entry()->reason, "rail 1 (mlx5_1) 21 < 42 GB/s");
    assert_string_equal(fixture.report.findings[0].details.items[0],
                        "n1: mlx5_1 is bypassed: GPU 1 uses mlx5_0");
}

static void large_report_lists_equal_nics_once(void **)
{
    enum { NODE_COUNT = MAX_FULLY_LISTED_NODE_COUNT + 1 };
    fixture_init(TOPOLOGY_SINGLE_SWITCH, 2);
    for (int host = FIXTURE_NODE_COUNT; host < NODE_COUNT; host++)
        cluster_add_host(&fixture.cluster, xformat("n%d", host + 1), 0);
    fixture.customize_node = halve_rate_on_n1;
    fixture_run_check(NODE_COUNT);
    for (int i = 0; i < NODE_COUNT; i++) {
        const struct inventory_entry *node = &fixture.report.nodes[i];
        assert_int_equal(node->has_previous_nics, i > 1);
        int nic_count;
        const struct nic_entry *nics = report_get_nics(&fixture.report, node, &nic_count);
        assert_int_equal(nic_count, 2);
        assert_int_equal(nics[1].rate_gbps, i == 0 ? FULL_RATE_GBPS / 2 : FULL_RATE_GBPS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(difference_from_one_peer_makes_a_suspect),
        FIXTURE_TEST(single_node_is_warned_with_its_nic),
        FIXTURE_TEST(single_node_gets_no_warning_about_the_network),
        FIXTURE_TEST(slow_rerouted_rail_names_the_bypassed_nic),
        FIXTURE_TEST(large_report_lists_equal_nics_once),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
