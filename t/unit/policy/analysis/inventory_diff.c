/* The comparison of inventories. All tests pass, so only the inventory decides the verdict. */
#include "common/string_util.h"
#include "t/unit/lib/fixture.h"

static void (*modify_node)(struct node *node);
static unsigned modified_node_mask; /* bit 0 is n1 */

static void customize_node(int number, struct node *node)
{
    if (modified_node_mask & 1U << (number - 1))
        modify_node(node);
}

static void run_check_with_modified_nodes(void (*modify)(struct node *), unsigned node_mask,
                                          int job_size)
{
    fixture_init(TOPOLOGY_UNKNOWN, 4);
    fixture.customize_node = customize_node;
    modify_node = modify;
    modified_node_mask = node_mask;
    fixture_run_check(job_size);
}

static void assert_n2_is_faulty(void (*modify)(struct node *), const char *expected_cause,
                                const char *expected_reason)
{
    run_check_with_modified_nodes(modify, 0x2, 3);
    assert_verdict("fail/node culprits=n2");
    assert_cause(expected_cause);
    assert_string_equal(get_primary_entry()->reason, expected_reason);
}

static void narrow_pcie_link(struct node *node)
{
    node->gpus[3].pcie_width = 8;
}

static void add_ecc_error(struct node *node)
{
    symptom_set_add(&node->symptoms, SYMPTOM_ECC);
    node->symptom_gpu_index = 1;
}

static void narrow_pcie_link_is_reported_with_its_gpu(void **)
{
    assert_n2_is_faulty(narrow_pcie_link, "pcie-narrow", "GPU 3 has 8 PCIe lanes, its peers 16");
    assert_int_equal(get_primary_entry()->slurm_gpu_index, 3);
}

static void disable_nvlink(struct node *node)
{
    node->gpus[0].active_nvlink_count = 17;
}

static void inactive_nvlink_fails_the_node(void **)
{
    assert_n2_is_faulty(disable_nvlink, "nvlink-down", "GPU 0 has 17 NVLinks up, its peers 18");
}

static void disable_port(struct node *node)
{
    node->nics[3].is_down = true;
    node->nics[3].rate_gbps = 0;
    replace_text(&node->gpus[3].nic_name, "mlx5_2");
}

static void down_port_is_reported_with_its_nic(void **)
{
    assert_n2_is_faulty(disable_port, "port-down", "port mlx5_3 is down");
    assert_string_equal(get_primary_entry()->nic_name, "mlx5_3");
}

static void retest_job_confirms_a_down_port_that_one_peer_showed(void **)
{
    run_check_with_modified_nodes(disable_port, 0x2, 2);
    assert_verdict("fail/unresolved suspects=n2");
    fixture_run_retest_jobs();
    assert_verdict("fail/node culprits=n2");
    assert_cause("port-down");
}

static void retest_job_releases_a_node_whose_peer_is_the_exception(void **)
{
    run_check_with_modified_nodes(disable_port, ~0x1U, 2);
    assert_verdict("fail/unresolved suspects=n2");
    fixture_run_retest_jobs();
    assert_int_equal(fixture.report.faulty_node_count, 0);
}

static void ecc_error_fails_a_node_without_peers(void **)
{
    run_check_with_modified_nodes(add_ecc_error, 0x1, 1);
    assert_verdict("fail/node culprits=n1");
    assert_cause("ecc");
    assert_int_equal(get_primary_entry()->slurm_gpu_index, 1);
}

static void memory_errors_on_most_nodes_flag_each(void **)
{
    run_check_with_modified_nodes(add_ecc_error, 0x7, 4);
    assert_verdict("fail/node culprits=n1,n2,n3");
}

static void difference_needs_a_majority_of_at_least_two(void **)
{
    run_check_with_modified_nodes(narrow_pcie_link, 0x2, 2);
    assert_verdict("pass");
    run_check_with_modified_nodes(narrow_pcie_link, 0x3, 4);
    assert_verdict("pass");
    run_check_with_modified_nodes(narrow_pcie_link, 0x3, 5);
    assert_verdict("fail/node culprits=n1,n2");
}

static void change_hardware_type(struct node *node)
{
    replace_text(&node->product_name, "another server");
    narrow_pcie_link(node);
}

static void node_of_another_hardware_type_is_not_compared(void **)
{
    run_check_with_modified_nodes(change_hardware_type, 0x2, 4);
    assert_verdict("pass");
}

static void add_harmless_differences(struct node *node)
{
    node->gpus[0].pcie_width = 0;
    node->gpus[1].active_nvlink_count = 0;
}

static void unknown_values_are_no_fault(void **)
{
    run_check_with_modified_nodes(add_harmless_differences, 0x2, 4);
    assert_verdict("pass");
}

static void initialize_network_only_on_n3(int number, struct node *node)
{
    replace_text(&node->network, number == 3 ? "Socket" : "");
    if (number == 3)
        symptom_set_add(&node->symptoms, SYMPTOM_SOCKETS);
}

static void peers_without_a_network_do_not_count_as_rdma(void **)
{
    fixture_init(TOPOLOGY_UNKNOWN, 4);
    fixture.customize_node = initialize_network_only_on_n3;
    fixture_run_check(3);
    assert_verdict("pass");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(peers_without_a_network_do_not_count_as_rdma),
        FIXTURE_TEST(narrow_pcie_link_is_reported_with_its_gpu),
        FIXTURE_TEST(inactive_nvlink_fails_the_node),
        FIXTURE_TEST(down_port_is_reported_with_its_nic),
        FIXTURE_TEST(retest_job_confirms_a_down_port_that_one_peer_showed),
        FIXTURE_TEST(retest_job_releases_a_node_whose_peer_is_the_exception),
        FIXTURE_TEST(ecc_error_fails_a_node_without_peers),
        FIXTURE_TEST(memory_errors_on_most_nodes_flag_each),
        FIXTURE_TEST(difference_needs_a_majority_of_at_least_two),
        FIXTURE_TEST(node_of_another_hardware_type_is_not_compared),
        FIXTURE_TEST(unknown_values_are_no_fault),
    };
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
