/* The node's NICs, product name and IOMMU mode, from sysfs. */
#include "runner/worker/node_inventory.h"

#include <glob.h>
#include <string.h>

#include "common/string_util.h"
#include "common/sysfs.h"

/* The values of enum ibv_port_state. */
enum { PORT_STATE_INIT = 2, PORT_STATE_ARMED = 3, PORT_STATE_ACTIVE = 4 };

/* Linux reports a width of 255 for a device that does not respond. */
enum { MAX_PCIE_WIDTH = 32, MEGABITS_PER_GIGABIT = 1000 };

/* Sets the state and the rate of `nic` from the device's `directory`. */
typedef void port_reader(const char *directory, struct nic *nic);

/* Returns the paths that match `pattern` in `directory`, sorted. The caller calls globfree(). */
static glob_t list_paths(const char *directory, const char *pattern)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, pattern);
    glob_t paths = {};
    glob(path, 0, nullptr, &paths);
    return paths;
}

/* A port whose state cannot be read is not known to be down. */
static void read_rdma_ports(const char *directory, struct nic *nic)
{
    CLEANUP(globfree) glob_t ports = list_paths(directory, "ports/*");
    size_t down_count = 0;
    bool has_link = false;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        double state = read_leading_number(ports.gl_pathv[i], "state");
        if (state == PORT_STATE_ACTIVE)
            nic->rate_gbps += read_leading_number(ports.gl_pathv[i], "rate");
        down_count += state > 0 && state < PORT_STATE_ACTIVE;
        has_link |= state == PORT_STATE_INIT || state == PORT_STATE_ARMED;
    }
    nic->is_down = down_count > 0 && down_count == ports.gl_pathc;
    nic->is_initializing = nic->is_down && has_link;
}

/* A Slingshot NIC has one port, which is also an Ethernet interface. */
static void read_cxi_port(const char *directory, struct nic *nic)
{
    CLEANUP(globfree) glob_t interfaces = list_paths(directory, "device/net/*");
    if (interfaces.gl_pathc == 0)
        return;
    AUTO_FREE char *state = read_attribute(interfaces.gl_pathv[0], "operstate");
    double speed_mbps = read_leading_number(interfaces.gl_pathv[0], "speed");
    nic->is_down = strcmp(state, "down") == 0;
    nic->rate_gbps = !nic->is_down && speed_mbps > 0 ? speed_mbps / MEGABITS_PER_GIGABIT : 0;
}

static bool is_pci_device(const char *directory)
{
    AUTO_FREE char *device_id = read_attribute(directory, "device");
    return starts_with(device_id, "0x");
}

/* Lowers the PCIe values of `nic` to those of the link of the PCI device in `directory`. Returns
 * true if that lowered a known value. */
static bool apply_pcie_link(const char *directory, struct nic *nic)
{
    double width = read_leading_number(directory, "current_link_width");
    double speed_gtps = read_leading_number(directory, "current_link_speed");
    if (!(width > 0 && width <= MAX_PCIE_WIDTH))
        return false;
    bool is_narrower = width < nic->pcie_width;
    bool is_slower = speed_gtps > 0 && speed_gtps < nic->pcie_speed_gtps;
    if (is_narrower || nic->pcie_width == 0)
        nic->pcie_width = (int)width;
    if (is_slower || nic->pcie_speed_gtps == 0)
        nic->pcie_speed_gtps = speed_gtps;
    return is_narrower || is_slower;
}

/* The parent directories of a PCI device are the bridges on its path to the root complex. */
static void read_pcie_path(const char *nic_directory, struct nic *nic)
{
    AUTO_FREE char *link_path = xformat("%s/device", nic_directory);
    AUTO_FREE char *directory = realpath(link_path, nullptr);
    if (!directory || !is_pci_device(directory))
        return;
    nic->pci_address = xstrdup(strrchr(directory, '/') + 1);
    nic->pci_device_id = read_attribute(directory, "device");
    for (char *slash; (slash = strrchr(directory, '/')) != nullptr && is_pci_device(directory);
         *slash = '\0') {
        if (apply_pcie_link(directory, nic))
            replace_text(&nic->limiting_bridge, slash + 1);
        replace_text(&nic->root_port, slash + 1);
    }
}

/* Appends the devices that match `pattern` to `inventory`. Returns their number. */
static size_t add_nics(struct node_inventory *inventory, const char *sysfs_directory,
                       const char *pattern, port_reader *read_ports)
{
    CLEANUP(globfree) glob_t devices = list_paths(sysfs_directory, pattern);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        const char *directory = devices.gl_pathv[i];
        struct nic *nic = PUSH(inventory->nics, inventory->nic_count);
        nic->name = xstrdup(strrchr(directory, '/') + 1);
        read_ports(directory, nic);
        read_pcie_path(directory, nic);
    }
    return devices.gl_pathc;
}

static bool is_iommu_translating(const char *sysfs_directory)
{
    AUTO_FREE char *domain_type = read_attribute(sysfs_directory, "kernel/iommu_groups/0/type");
    return starts_with(domain_type, "DMA");
}

void collect_node_inventory(const char *sysfs_directory, struct node_inventory *inventory,
                            symptom_set *symptoms)
{
    add_nics(inventory, sysfs_directory, "class/infiniband/*", read_rdma_ports);
    if (add_nics(inventory, sysfs_directory, "class/cxi/cxi*", read_cxi_port) > 0)
        symptom_set_add(symptoms, SYMPTOM_CXI_NIC);
    for (int i = 0; i < inventory->nic_count; i++)
        if (!inventory->nics[i].is_down)
            symptom_set_add(symptoms, SYMPTOM_RDMA_PORT_ACTIVE);
    inventory->product_name = read_attribute(sysfs_directory, "class/dmi/id/product_name");
    if (is_iommu_translating(sysfs_directory))
        symptom_set_add(symptoms, SYMPTOM_IOMMU);
}
