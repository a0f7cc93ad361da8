/* Queries NodeInfo and NodeDescription by directed route, as `smpquery -D nodeinfo 0,PORT` does.
 * The switch itself responds, so the subnet manager gets no load. */
#include "spank/discover/infiniband.h"

#include <unistd.h>

#include "common/log.h"

#ifdef HAVE_IBMAD

#include <inttypes.h>
#include <string.h>

#include <infiniband/mad.h>
#include <infiniband/umad.h>

enum { PHYSICAL_STATE_LINK_UP = 5 };
/* So that eight ports without a response still take less time than a check on real hardware. */
enum { QUERY_TIMEOUT_MILLISECONDS = 100, QUERY_ATTEMPT_COUNT = 3 };

static bool is_connected_infiniband_port(const umad_port_t *port)
{
    /* libibumad writes "IB" if the kernel reports no link layer. */
    return port && port->phys_state == PHYSICAL_STATE_LINK_UP &&
           (strcmp(port->link_layer, "InfiniBand") == 0 || strcmp(port->link_layer, "IB") == 0);
}

/* Returns the name of the switch that `port` is connected to, or null. The caller frees it. */
static char *query_switch_name(umad_port_t *port)
{
    int management_classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};
    struct ibmad_port *mad_port = mad_rpc_open_port(
        port->ca_name, port->portnum, management_classes, (int)COUNT_OF(management_classes));
    if (!mad_port) {
        log_warning("%s: cannot open the management device of port %d", port->ca_name,
                    port->portnum);
        return nullptr;
    }
    mad_rpc_set_timeout(mad_port, QUERY_TIMEOUT_MILLISECONDS);
    mad_rpc_set_retries(mad_port, QUERY_ATTEMPT_COUNT);
    ib_portid_t neighbor = {.drpath = {.cnt = 1, .p = {0, (uint8_t)port->portnum}}};
    uint8_t node_info[IB_SMP_DATA_SIZE] = {};
    char description[IB_SMP_DATA_SIZE + 1] = "";
    bool has_response = smp_query_via(node_info, &neighbor, IB_ATTR_NODE_INFO, 0, 0, mad_port) &&
                        smp_query_via(description, &neighbor, IB_ATTR_NODE_DESC, 0, 0, mad_port);
    mad_rpc_close_port(mad_port);
    if (!has_response)
        log_warning("%s: no response from the neighbor of port %d", port->ca_name, port->portnum);
    if (!has_response || mad_get_field(node_info, 0, IB_NODE_TYPE_F) != IB_NODE_SWITCH)
        return nullptr;
    /* The leaves of a modular switch share a system image GUID, but each has its own node GUID. */
    AUTO_FREE char *guid = xformat("0x%016" PRIx64, mad_get_field64(node_info, 0, IB_NODE_GUID_F));
    return format_switch_name(description, guid);
}

static void discover_device_switch(struct switch_cache *cache, const char *device_name)
{
    umad_ca_t device;
    if (umad_get_ca(device_name, &device) != 0)
        return;
    CLEANUP(strings_free) struct strings switch_names = {};
    for (size_t i = 0; i < COUNT_OF(device.ports); i++)
        if (is_connected_infiniband_port(device.ports[i]))
            strings_add(&switch_names, query_switch_name(device.ports[i]));
    umad_release_ca(&device);
    add_nic_switch(cache, device_name, true, combine_switch_names(&switch_names));
}

void discover_infiniband_switches(struct switch_cache *cache)
{
    struct umad_device_node *devices = umad_get_ca_device_list();
    umad_sort_ca_device_list(&devices, 0);
    for (const struct umad_device_node *device = devices; device; device = device->next)
        discover_device_switch(cache, device->ca_name);
    umad_free_ca_device_list(devices);
}

#else

void discover_infiniband_switches(struct switch_cache *)
{
    if (access("/dev/infiniband/umad0", F_OK) == 0)
        log_warning("this build has no libibmad, so it finds no InfiniBand switch");
}

#endif
