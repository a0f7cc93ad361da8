/* The comparison of each NIC with its peers' and with its history. Each node has four GPUs, whose
 * rails use mlx5_0 to mlx5_3, and the storage NIC mlx5_4. */

#include "policy/analysis/causes.h"
#include "policy/analysis/inventory_diff.h"
#include "t/unit/lib/support.h"

enum { GPU_COUNT = 4, STORAGE_NIC_INDEX = GPU_COUNT, NIC_COUNT = GPU_COUNT + 1, RAIL_GBPS = 400 };

static struct check check;

static int free_check(void **)
{
    check_free(&check);
    check = (struct check){};
    return 0;
}

static void create_nodes(int node_count)
{
    free_check(nullptr);
    for (int node_index = 0; node_index < node_count; node_index++) {
        AUTO_FREE char *name = xformat("n%d", node_index + 1);
        struct node *node = check_add_node(&check, name, UNKNOWN_SWITCH, GPU_COUNT);
        replace_text(&node->gpu_model, "H100");
        for (int i = 0; i < NIC_COUNT; i++)
            *PUSH(node->nics, node->nic_count) = (struct nic){
                .name = xformat("mlx5_%d", i),
                .rate_gbps = i == STORAGE_NIC_INDEX ? 100 : RAIL_GBPS,
                .pcie_width = 16,
                .pcie_speed_gtps = 32,
                .pci_address = xformat("0000:%d0:00.0", i + 1),
                .pci_device_id = xstrdup(i == STORAGE_NIC_INDEX ? "0x101d" : "0x1021"),
            };
        for (int i = 0; i < GPU_COUNT; i++)
            node->gpus[i].nic_name = xstrdup(node->nics[i].name);
    }
}

/* `number` is that in the node's name. */
static struct node *get_node(int number)
{
    return &check.nodes[number - 1];
}

static struct nic *get_nic(int number, int nic_index)
{
    return &get_node(number)->nics[nic_index];
}

static void route_rail(int number, int rail_index, const char *nic_names)
{
    replace_text(&get_node(number)->gpus[rail_index].nic_name, nic_names);
}

/* As NCCL does, moves the NIC's rail to the other NIC of its PCIe switch. */
static void bypass_nic(int number, int nic_index)
{
    if (nic_index < GPU_COUNT)
        route_rail(number, nic_index, get_nic(number, nic_index ^ 1)->name);
}

static void disable_port(int number, int nic_index)
{
    struct nic *nic = get_nic(number, nic_index);
    nic->is_down = true;
    nic->rate_gbps = 0;
    nic->selection = NIC_NOT_LISTED;
    bypass_nic(number, nic_index);
}

/* Gives the node a history of healthy checks with its present NICs. */
static void record_history(int number)
{
    struct node *node = get_node(number);
    for (const struct nic *nic = node->nics; nic < node->nics + node->nic_count; nic++) {
        struct prior_nic prior = {
            .name = xstrdup(nic->name),
            .pci_address = xstrdup(nic->pci_address),
            .rate_gbps = nic->rate_gbps,
            .pcie_width = nic->pcie_width,
            .pcie_speed_gtps = nic->pcie_speed_gtps,
        };
        for (int i = 0; i < GPU_COUNT; i++)
            prior.has_carried_rail |= does_rail_use_nic(node, i, nic);
        *PUSH(node->prior.nics, node->prior.nic_count) = prior;
    }
}

/* `expected` has "NODE faulty|suspect|warning|fabric CAUSE: TEXT" for each node that differs. */
static void assert_findings(const char *expected)
{
    check_classify_nodes(&check);
    struct inventory_diff *diffs = compare_inventories(&check);
    CLEANUP(strings_free) struct strings findings = {};
    for (int i = 0; i < check.node_count; i++) {
        if (!diffs[i].description)
            continue;
        const struct cause *cause = find_cause(diffs[i].symptoms);
        const char *status = cause->owner == OWNER_FABRIC ? "fabric"
                             : diffs[i].is_unconfirmed    ? "suspect"
                                                          : "faulty";
        assert_contains(diffs[i].description, diffs[i].nic_name);
        strings_add(&findings, xformat("%s %s %s: %s", check.nodes[i].name,
                                       cause->effect == CAUSE_WARNS ? "warning" : status, cause->id,
                                       diffs[i].description));
    }
    inventory_diffs_free(diffs, check.node_count);
    assert_strings(&findings, expected);
}

TEST(a_port_that_is_down_is_found_in_a_job_of_any_size)
{
    static const int job_sizes[] = {3, 8, 100};
    for (size_t i = 0; i < COUNT_OF(job_sizes); i++) {
        create_nodes(job_sizes[i]);
        disable_port(1, 3);
        assert_findings("n1 faulty port-down: port mlx5_3 is down");
    }
}

TEST(a_slow_port_is_found_although_no_rail_uses_it)
{
    create_nodes(3);
    get_nic(2, 1)->rate_gbps = 200;
    bypass_nic(2, 1);
    assert_findings("n2 faulty port-slow: mlx5_1 runs at 200 Gb/s, its peers at 400");
}

TEST(a_narrow_or_slow_pcie_link_is_found)
{
    create_nodes(5);
    get_nic(2, 0)->pcie_width = 8;
    get_nic(4, 2)->pcie_speed_gtps = 16;
    get_nic(4, 2)->limiting_bridge = xstrdup("0000:2f:00.0");
    assert_findings("n2 faulty nic-pcie-slow: mlx5_0 has 8 PCIe lanes, its peers 16|"
                    "n4 faulty nic-pcie-slow: mlx5_2's bridge 0000:2f:00.0 has PCIe at 16 GT/s, "
                    "its peers at 32");
}

TEST(a_missing_nic_is_found_although_the_others_are_renumbered)
{
    create_nodes(3);
    struct node *node = get_node(2);
    nic_free(&node->nics[1]);
    node->nic_count--;
    for (int i = 1; i < node->nic_count; i++) {
        node->nics[i] = node->nics[i + 1];
        node->nics[i].name[strlen("mlx5_")]--;
        route_rail(2, i, node->nics[i - 1].name);
    }
    assert_findings(
        "n2 faulty nic-missing: mlx5_1 at 0000:20:00.0 is missing: 4 NICs, its peers 5");
}

TEST(a_nic_that_nccl_omits_is_a_fault_unless_the_site_excludes_it)
{
    create_nodes(3);
    bypass_nic(2, 0);
    get_nic(2, 0)->selection = NIC_NOT_LISTED;
    assert_findings("n2 faulty nic-missing: NCCL cannot use mlx5_0, although its port is up");
    get_nic(2, 0)->selection = NIC_EXCLUDED;
    assert_findings("n2 warning nic-bypassed: mlx5_0 is bypassed: GPU 0 uses mlx5_1");
}

TEST(a_group_of_nics_that_nccl_lists_under_another_member_is_no_defect)
{
    create_nodes(4);
    for (int number = 1; number <= check.node_count; number++) {
        int listed_index = number == 2 ? 1 : 0;
        get_nic(number, listed_index ^ 1)->selection = NIC_NOT_LISTED;
        bypass_nic(number, listed_index ^ 1);
    }
    assert_findings("");
}

TEST(a_peer_that_uses_fewer_nics_because_of_the_faulty_node_has_no_finding)
{
    static const char *const fused_names[] = {"mlx5_0+mlx5_1", "mlx5_1+mlx5_0"};
    create_nodes(8);
    for (int number = 1; number <= check.node_count; number++)
        for (int i = 0; i < 2; i++)
            route_rail(number, i, fused_names[i]);
    disable_port(2, 0);
    for (int i = 0; i < 2; i++) {
        route_rail(2, i, "mlx5_1");
        route_rail(1, i, "mlx5_0");
    }
    assert_findings("n2 faulty port-down: port mlx5_0 is down");
}

TEST(one_peer_makes_a_suspect_and_the_history_confirms_it)
{
    create_nodes(2);
    disable_port(2, 0);
    assert_findings("n2 suspect port-down: port mlx5_0 is down");
    create_nodes(2);
    record_history(2);
    disable_port(2, 0);
    assert_findings("n2 faulty port-down: port mlx5_0 is down");
}

TEST(one_peer_does_not_flag_a_node_that_has_passed_with_the_same_nics)
{
    create_nodes(2);
    disable_port(2, 0);
    record_history(2);
    assert_findings("n2 warning nic-degraded: port mlx5_0 is down");
    struct prior_results *prior = &get_node(2)->prior;
    *PUSH(prior->failures, prior->failure_count) = (struct prior_failure){.stage = STAGE_START};
    assert_findings("n2 suspect port-down: port mlx5_0 is down");
}

TEST(the_history_identifies_a_rail_nic_before_any_rail_has_run)
{
    create_nodes(3);
    record_history(2);
    disable_port(2, 0);
    for (int number = 1; number <= check.node_count; number++)
        for (int i = 0; i < GPU_COUNT; i++)
            free(STEAL(get_node(number)->gpus[i].nic_name));
    assert_findings("n2 faulty port-down: port mlx5_0 is down");
}

TEST(the_history_alone_only_warns)
{
    for (int node_count = 1; node_count <= 2; node_count++) {
        create_nodes(node_count);
        record_history(1);
        for (int number = 1; number <= node_count; number++)
            get_nic(number, 2)->rate_gbps = 200;
        assert_findings("n1 warning nic-degraded: mlx5_2 runs at 200 Gb/s, earlier at 400");
    }
}

TEST(a_change_of_most_nodes_only_warns)
{
    create_nodes(4);
    record_history(1);
    disable_port(1, 0);
    disable_port(3, 0);
    assert_findings("n1 faulty port-down: port mlx5_0 is down|"
                    "n3 warning nic-degraded: port mlx5_0 is down");
    disable_port(2, 0);
    assert_findings("n1 warning nic-degraded: port mlx5_0 is down");
}

enum switch_source { SOURCE_NONE, SOURCE_SLURM, SOURCE_DISCOVERY };

/* Creates twelve nodes, of which every fourth is on the same switches. Then disables mlx5_1 on the
 * nodes that have a "1" in `down_flags`. */
static void disable_ports_on_switches(enum switch_source source, const char *down_flags)
{
    enum { NODE_COUNT = 12, SWITCH_COUNT = 4 };
    create_nodes(NODE_COUNT);
    for (int number = 1; number <= NODE_COUNT; number++) {
        int switch_id = number % SWITCH_COUNT;
        if (down_flags[number - 1] == '1')
            disable_port(number, 1);
        if (source == SOURCE_SLURM)
            get_node(number)->topology = create_node_topology(switch_id);
        for (int i = 0; source == SOURCE_DISCOVERY && i < NIC_COUNT; i++)
            if (!get_nic(number, i)->is_down)
                get_nic(number, i)->switch_name = i == STORAGE_NIC_INDEX
                                                      ? xstrdup("storage")
                                                      : xformat("leaf%d-%d", switch_id, i);
    }
}

#define SWITCH_DOWN(node) node " fabric switch-down: port mlx5_1 is down"
#define PORT_DOWN(node) node " faulty port-down: port mlx5_1 is down"

TEST(a_port_that_is_down_on_all_nodes_of_a_switch_is_a_fault_of_the_fabric)
{
    for (enum switch_source source = SOURCE_SLURM; source <= SOURCE_DISCOVERY; source++) {
        disable_ports_on_switches(source, "110010001000");
        assert_findings(
            SWITCH_DOWN("n1") "|" PORT_DOWN("n2") "|" SWITCH_DOWN("n5") "|" SWITCH_DOWN("n9"));
        disable_ports_on_switches(source, "100010000000");
        assert_findings(PORT_DOWN("n1") "|" PORT_DOWN("n5"));
    }
}

TEST(without_known_switches_adjacent_nodes_share_one)
{
    disable_ports_on_switches(SOURCE_NONE, "110010000000");
    disable_port(6, 2);
    assert_findings(SWITCH_DOWN("n1") "|" SWITCH_DOWN("n2") "|" PORT_DOWN(
        "n5") "|n6 faulty port-down: port mlx5_2 is down");
}

TEST(a_port_that_waits_for_the_subnet_manager_is_only_a_suspect)
{
    create_nodes(4);
    disable_port(2, 0);
    get_nic(2, 0)->is_initializing = true;
    assert_findings("n2 suspect port-down: port mlx5_0 has a link, but is not active");
}

TEST(a_storage_nic_only_warns_and_not_if_it_has_always_differed)
{
    create_nodes(4);
    record_history(2);
    disable_port(2, STORAGE_NIC_INDEX);
    assert_findings("n2 warning nic-degraded: port mlx5_4 is down");
    create_nodes(4);
    disable_port(2, STORAGE_NIC_INDEX);
    assert_findings("n2 warning nic-degraded: port mlx5_4 is down");
    record_history(2);
    assert_findings("");
}

TEST(a_storage_nic_is_no_rail_nic_because_a_faulty_peer_uses_it)
{
    create_nodes(3);
    disable_port(1, 0);
    route_rail(1, 0, "mlx5_4");
    disable_port(2, STORAGE_NIC_INDEX);
    record_history(2);
    assert_findings("n1 faulty port-down: port mlx5_0 is down");
}

TEST(a_defect_of_half_the_nics_is_by_design_unless_the_history_differs)
{
    for (int has_history = 0; has_history <= 1; has_history++) {
        create_nodes(4);
        if (has_history)
            record_history(2);
        disable_port(2, 1);
        disable_port(2, 3);
        assert_findings(has_history ? "n2 faulty port-down: port mlx5_1 is down"
                                    : "n2 warning nic-degraded: port mlx5_1 is down");
    }
}

/* No rail has run, and n2 has no history. */
static void disable_all_ports_of_n2(int node_count)
{
    create_nodes(node_count);
    for (int i = 0; i < NIC_COUNT; i++)
        disable_port(2, i);
    symptom_set_add(&get_node(2)->symptoms, SYMPTOM_SOCKETS);
    for (int number = 1; number <= node_count; number++) {
        replace_text(&get_node(number)->network, number == 2 ? "Socket" : "IB");
        for (int i = 0; i < GPU_COUNT; i++)
            free(STEAL(get_node(number)->gpus[i].nic_name));
    }
}

TEST(a_node_that_is_on_sockets_because_its_ports_are_down_is_flagged_for_them)
{
    disable_all_ports_of_n2(4);
    assert_findings("n2 faulty port-down: port mlx5_0 is down");
    disable_all_ports_of_n2(2);
    assert_findings("n2 suspect port-down: port mlx5_0 is down");
    disable_all_ports_of_n2(4);
    for (int i = 0; i < NIC_COUNT; i++)
        get_nic(2, i)->is_initializing = true;
    assert_findings("n2 suspect port-down: port mlx5_0 has a link, but is not active");
}

TEST(nics_of_another_generation_are_another_hardware_type)
{
    create_nodes(4);
    for (int i = 0; i < GPU_COUNT; i++) {
        get_nic(2, i)->rate_gbps = 200;
        replace_text(&get_nic(2, i)->pci_device_id, "0x101b");
    }
    assert_findings("");
    assert_int_not_equal(get_node(2)->node_class, get_node(1)->node_class);
}

TEST(one_nic_of_another_model_is_not_compared)
{
    create_nodes(4);
    get_nic(2, 0)->rate_gbps = 200;
    replace_text(&get_nic(2, 0)->pci_device_id, "0x101b");
    assert_findings("");
    assert_int_equal(get_node(2)->node_class, get_node(1)->node_class);
}

TEST(other_names_and_addresses_are_no_defect)
{
    create_nodes(4);
    record_history(2);
    record_history(3);
    replace_text(&get_nic(2, 0)->name, "mlx5_4");
    replace_text(&get_nic(2, STORAGE_NIC_INDEX)->name, "mlx5_0");
    route_rail(2, 0, "mlx5_4");
    for (int i = 0; i < NIC_COUNT; i++)
        get_nic(3, i)->pci_address[0] = '1';
    record_history(3);
    assert_findings("");
}

TEST(unknown_values_and_a_faster_nic_are_no_defect)
{
    create_nodes(4);
    get_nic(2, 0)->rate_gbps = 0;
    get_nic(2, 1)->pcie_width = 0;
    get_nic(3, 2)->rate_gbps = 800;
    assert_findings("");
}

TEST(a_rail_failure_names_the_bypassed_nic_or_the_one_with_an_error)
{
    create_nodes(3);
    bypass_nic(2, 0);
    struct node *node = get_node(2);
    route_rail(2, 3, "mlx5_3+mlx5_2");
    node->gpus[3].failed_nic_name = xstrdup("mlx5_2");
    check_classify_nodes(&check);
    struct inventory_diff *diffs = compare_inventories(&check);
    assert_string_equal(get_rail_fault_nic_name(&diffs[1], node, 0), "mlx5_0");
    assert_string_equal(get_rail_fault_nic_name(&diffs[1], node, 1), "mlx5_1");
    assert_string_equal(get_rail_fault_nic_name(&diffs[1], node, 3), "mlx5_2");
    inventory_diffs_free(diffs, check.node_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_port_that_is_down_is_found_in_a_job_of_any_size, free_check),
        cmocka_unit_test_teardown(a_slow_port_is_found_although_no_rail_uses_it, free_check),
        cmocka_unit_test_teardown(a_narrow_or_slow_pcie_link_is_found, free_check),
        cmocka_unit_test_teardown(a_missing_nic_is_found_although_the_others_are_renumbered,
                                  free_check),
        cmocka_unit_test_teardown(a_nic_that_nccl_omits_is_a_fault_unless_the_site_excludes_it,
                                  free_check),
        cmocka_unit_test_teardown(
            a_peer_that_uses_fewer_nics_because_of_the_faulty_node_has_no_finding, free_check),
        cmocka_unit_test_teardown(a_group_of_nics_that_nccl_lists_under_another_member_is_no_defect,
                                  free_check),
        cmocka_unit_test_teardown(one_peer_makes_a_suspect_and_the_history_confirms_it, free_check),
        cmocka_unit_test_teardown(one_peer_does_not_flag_a_node_that_has_passed_with_the_same_nics,
                                  free_check),
        cmocka_unit_test_teardown(the_history_identifies_a_rail_nic_before_any_rail_has_run,
                                  free_check),
        cmocka_unit_test_teardown(the_history_alone_only_warns, free_check),
        cmocka_unit_test_teardown(a_change_of_most_nodes_only_warns, free_check),
        cmocka_unit_test_teardown(
            a_port_that_is_down_on_all_nodes_of_a_switch_is_a_fault_of_the_fabric, free_check),
        cmocka_unit_test_teardown(without_known_switches_adjacent_nodes_share_one, free_check),
        cmocka_unit_test_teardown(a_port_that_waits_for_the_subnet_manager_is_only_a_suspect,
                                  free_check),
        cmocka_unit_test_teardown(a_storage_nic_only_warns_and_not_if_it_has_always_differed,
                                  free_check),
        cmocka_unit_test_teardown(a_storage_nic_is_no_rail_nic_because_a_faulty_peer_uses_it,
                                  free_check),
        cmocka_unit_test_teardown(a_defect_of_half_the_nics_is_by_design_unless_the_history_differs,
                                  free_check),
        cmocka_unit_test_teardown(
            a_node_that_is_on_sockets_because_its_ports_are_down_is_flagged_for_them, free_check),
        cmocka_unit_test_teardown(nics_of_another_generation_are_another_hardware_type, free_check),
        cmocka_unit_test_teardown(one_nic_of_another_model_is_not_compared, free_check),
        cmocka_unit_test_teardown(other_names_and_addresses_are_no_defect, free_check),
        cmocka_unit_test_teardown(unknown_values_and_a_faster_nic_are_no_defect, free_check),
        cmocka_unit_test_teardown(a_rail_failure_names_the_bypassed_nic_or_the_one_with_an_error,
                                  free_check),
    };
    return RUN_TESTS(tests);
}
