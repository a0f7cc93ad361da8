/* The NICs that the worker reads from a sysfs tree, which each test builds. */
#include "runner/worker/node_inventory.h"

#include <sys/stat.h>
#include <unistd.h>

#include "t/unit/lib/support.h"

#define ROOT_PORT "devices/pci0000:10/0000:10:01.0"
#define BRIDGE ROOT_PORT "/0000:11:00.0"
#define NIC_DEVICE BRIDGE "/0000:12:00.0"

static struct node_inventory inventory;
static symptom_set symptoms;

/* Also creates the file's directories. */
static void write_attribute(const char *directory, const char *name, const char *value)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    for (char *slash = path; (slash = strchr(slash, '/')) != nullptr; *slash++ = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    AUTO_FREE char *line = xformat("%s\n", value);
    write_file(path, line);
}

static void write_pci_device(const char *directory, const char *width, const char *speed)
{
    write_attribute(directory, "device", "0x1021");
    write_attribute(directory, "current_link_width", width);
    write_attribute(directory, "current_link_speed", speed);
}

static void write_port(const char *directory, const char *state, const char *rate)
{
    write_attribute(directory, "state", state);
    write_attribute(directory, "rate", rate);
}

/* Enters a new directory with one healthy NIC. */
static int create_tree(void **)
{
    char directory[] = "sys-XXXXXX";
    assert_non_null(mkdtemp(directory));
    assert_int_equal(chdir(directory), 0);
    write_pci_device(ROOT_PORT, "16", "32.0 GT/s PCIe");
    write_pci_device(BRIDGE, "16", "32.0 GT/s PCIe");
    write_pci_device(NIC_DEVICE, "16", "32.0 GT/s PCIe");
    write_port("class/infiniband/mlx5_0/ports/1", "4: ACTIVE", "400 Gb/sec (4X NDR)");
    return symlink("../../../" NIC_DEVICE, "class/infiniband/mlx5_0/device");
}

static int leave_tree(void **)
{
    schema_free(&node_inventory_schema, &inventory);
    return chdir("..");
}

static const struct nic *read_last_nic(void)
{
    schema_free(&node_inventory_schema, &inventory);
    symptoms = (symptom_set){};
    collect_node_inventory(".", &inventory, &symptoms);
    assert_true(inventory.nic_count > 0);
    return &inventory.nics[inventory.nic_count - 1];
}

TEST(a_healthy_nic_has_its_rate_and_its_pcie_path)
{
    const struct nic *nic = read_last_nic();
    assert_string_equal(nic->name, "mlx5_0");
    assert_doubles_equal(nic->rate_gbps, 400);
    assert_int_equal(nic->pcie_width, 16);
    assert_doubles_equal(nic->pcie_speed_gtps, 32);
    assert_string_equal(nic->pci_address, "0000:12:00.0");
    assert_string_equal(nic->pci_device_id, "0x1021");
    assert_string_equal(nic->root_port, "0000:10:01.0");
    assert_null(nic->limiting_bridge);
    assert_true(symptom_set_equals(symptoms, SYMPTOM_SET(SYMPTOM_RDMA_PORT_ACTIVE)));
}

TEST(a_nic_is_down_if_none_of_its_ports_is_active)
{
    write_port("class/infiniband/mlx5_0/ports/2", "1: DOWN", "10 Gb/sec (4X SDR)");
    assert_false(read_last_nic()->is_down);
    assert_doubles_equal(read_last_nic()->rate_gbps, 400);
    write_attribute("class/infiniband/mlx5_0/ports/1", "state", "1: DOWN");
    const struct nic *nic = read_last_nic();
    assert_true(nic->is_down && !nic->is_initializing && nic->rate_gbps == 0);
    assert_true(symptom_set_is_empty(symptoms));
    write_attribute("class/infiniband/mlx5_0/ports/1", "state", "2: INIT");
    assert_true(read_last_nic()->is_initializing);
}

TEST(an_unreadable_value_is_unknown_and_no_defect)
{
    write_attribute("class/infiniband/mlx5_0/ports/1", "state", "");
    write_pci_device(NIC_DEVICE, "255", "Unknown");
    write_pci_device(BRIDGE, "0", "2.5 GT/s PCIe");
    const struct nic *nic = read_last_nic();
    assert_false(nic->is_down);
    assert_int_equal(nic->pcie_width, 16);
    assert_doubles_equal(nic->pcie_speed_gtps, 32);
}

TEST(the_worst_link_on_the_path_counts)
{
    write_pci_device(BRIDGE, "8", "16.0 GT/s PCIe");
    write_pci_device(ROOT_PORT, "8", "16.0 GT/s PCIe");
    const struct nic *nic = read_last_nic();
    assert_int_equal(nic->pcie_width, 8);
    assert_doubles_equal(nic->pcie_speed_gtps, 16);
    assert_string_equal(nic->limiting_bridge, "0000:11:00.0");
}

TEST(a_slingshot_nic_has_the_state_of_its_interface)
{
    write_attribute("class/cxi/cxi0/device/net/hsn0", "operstate", "up");
    write_attribute("class/cxi/cxi0/device/net/hsn0", "speed", "200000");
    assert_string_equal(read_last_nic()->name, "cxi0");
    assert_doubles_equal(read_last_nic()->rate_gbps, 200);
    assert_true(symptom_set_contains(symptoms, SYMPTOM_CXI_NIC));
    write_attribute("class/cxi/cxi0/device/net/hsn0", "operstate", "down");
    assert_true(read_last_nic()->is_down);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, create_tree, leave_tree)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(a_healthy_nic_has_its_rate_and_its_pcie_path),
        TREE_TEST(a_nic_is_down_if_none_of_its_ports_is_active),
        TREE_TEST(an_unreadable_value_is_unknown_and_no_defect),
        TREE_TEST(the_worst_link_on_the_path_counts),
        TREE_TEST(a_slingshot_nic_has_the_state_of_its_interface),
    };
    return RUN_TESTS(tests);
}
