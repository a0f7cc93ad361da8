/* Maps lldpd's physical interfaces to the devices that NCCL names, through sysfs. */
#include "spank/discover/ethernet.h"

#include <glob.h>
#include <string.h>

#include "common/sysfs.h"
#include "spank/discover/lldp_neighbors.h"

#define INTERFACE_DIRECTORY "/sys/class/net"
#define RDMA_DEVICE_DIRECTORY "/sys/class/infiniband"

/* Returns the rest of each path that starts with `prefix` and has no further slash. The caller
 * frees the list. */
static struct strings list_suffixes(const char *prefix)
{
    AUTO_FREE char *pattern = xformat("%s*", prefix);
    CLEANUP(globfree) glob_t paths = {};
    glob(pattern, 0, nullptr, &paths);
    struct strings suffixes = {};
    for (size_t i = 0; i < paths.gl_pathc; i++)
        strings_add(&suffixes, xstrdup(paths.gl_pathv[i] + strlen(prefix)));
    return suffixes;
}

/* Returns the switch of `interface_name`, or null. The caller frees it. The kernel limits the depth
 * of stacked interfaces, and allows no cycle. */
static char *resolve_interface_switch(const struct switch_cache *neighbors,
                                      const char *interface_name)
{
    const char *switch_name = find_nic_switch(neighbors, interface_name);
    if (switch_name)
        return xstrdup(switch_name);
    AUTO_FREE char *directory = xformat(INTERFACE_DIRECTORY "/%s", interface_name);
    AUTO_FREE char *active_name = read_attribute(directory, "bonding/active_slave");
    if (*active_name)
        return resolve_interface_switch(neighbors, active_name);
    AUTO_FREE char *prefix = xformat("%s/lower_", directory);
    CLEANUP(strings_free) struct strings lower_names = list_suffixes(prefix);
    CLEANUP(strings_free) struct strings switch_names = {};
    for (int i = 0; i < lower_names.count; i++)
        strings_add(&switch_names, resolve_interface_switch(neighbors, lower_names.items[i]));
    return combine_switch_names(&switch_names);
}

static char *resolve_rdma_device_switch(const struct switch_cache *neighbors,
                                        const char *device_name)
{
    AUTO_FREE char *prefix = xformat(RDMA_DEVICE_DIRECTORY "/%s/ports/", device_name);
    CLEANUP(strings_free) struct strings ports = list_suffixes(prefix);
    CLEANUP(strings_free) struct strings switch_names = {};
    for (int i = 0; i < ports.count; i++) {
        /* GID 0 belongs to the port's own interface, or its bond. InfiniBand ports have none. */
        AUTO_FREE char *directory = xformat("%s%s", prefix, ports.items[i]);
        AUTO_FREE char *interface_name = read_attribute(directory, "gid_attrs/ndevs/0");
        if (*interface_name)
            strings_add(&switch_names, resolve_interface_switch(neighbors, interface_name));
    }
    return combine_switch_names(&switch_names);
}

void discover_ethernet_switches(struct switch_cache *cache)
{
    CLEANUP(switch_cache_free) struct switch_cache neighbors = load_lldp_neighbors();
    CLEANUP(strings_free) struct strings devices = list_suffixes(RDMA_DEVICE_DIRECTORY "/");
    for (int i = 0; i < devices.count; i++)
        add_nic_switch(cache, devices.items[i], true,
                       resolve_rdma_device_switch(&neighbors, devices.items[i]));
    CLEANUP(strings_free) struct strings interfaces = list_suffixes(INTERFACE_DIRECTORY "/");
    /* sysfs may be that of another network namespace than lldpd's. */
    for (int i = 0; i < neighbors.nic_count; i++)
        if (!strings_contain(&interfaces, neighbors.nics[i].nic_name))
            strings_add(&interfaces, xstrdup(neighbors.nics[i].nic_name));
    for (int i = 0; i < interfaces.count; i++)
        add_nic_switch(cache, interfaces.items[i], false,
                       resolve_interface_switch(&neighbors, interfaces.items[i]));
}
