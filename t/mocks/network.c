/* Chooses NICs as NCCL's topology search does, and prints NCCL 2.32's log lines about them. */
#include "t/mocks/network.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "t/mocks/injected_fault.h"

enum {
    MAX_NIC_COUNT = 32,
    NICS_PER_PCIE_SWITCH = 2,
    PORT_STATE_ACTIVE = 4,
    SATURATED_ERROR_COUNT = 65535, /* what `fault completion-error` sets */
    DEFAULT_IB_TIMEOUT = 20,
    DEFAULT_IB_RETRY_COUNT = 7,
    GPU_RATE_GBPS = 400, /* what an H100 can send over PCIe */
};
static constexpr double IB_TIMEOUT_UNIT_SECONDS = 4.096e-6;

/* Like NCCL, this lists the active ports once in each process. */
static struct {
    int nic_indexes[MAX_NIC_COUNT]; /* N of mlx5_N, by NCCL's device index */
    int count;
    int chosen_devices[MAX_CHANNEL_COUNT]; /* NCCL's device index, by channel */
    int channel_count;
} devices;

/* Returns the number that an attribute of the port of mlx5_`nic_index` starts with, or 0. */
static int read_port_attribute(int nic_index, const char *attribute)
{
    char path[128], text[64] = "";
    snprintf(path, sizeof path, "/sys/class/infiniband/mlx5_%d/ports/1/%s", nic_index, attribute);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool has_text = fgets(text, sizeof text, file) != nullptr;
    fclose(file);
    return has_text ? (int)strtol(text, nullptr, 10) : 0;
}

static int get_variable_number(const char *name, int default_value)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, nullptr, 10) : default_value;
}

/* Each index is that of a GPU or of a NIC. */
static bool share_pcie_switch(int first_index, int second_index)
{
    return first_index / NICS_PER_PCIE_SWITCH == second_index / NICS_PER_PCIE_SWITCH;
}

/* NCCL ranks NICs by their rate first, and by their distance from the GPU second. It does not read
 * the negotiated PCIe width. */
static int compute_nic_score(int nic_index)
{
    int gpu_index = get_variable_number("MOCK_GPU_INDEX", 0);
    int proximity = (nic_index == gpu_index) + share_pcie_switch(nic_index, gpu_index);
    return 3 * read_port_attribute(nic_index, "rate") + proximity;
}

static int get_chosen_nic_index(int channel)
{
    return devices.nic_indexes[devices.chosen_devices[channel]];
}

/* The GPU takes the best NIC, and an equal one on the same PCIe switch if it can saturate both. */
static void choose_devices(void)
{
    for (int i = 0; i < devices.count; i++)
        if (compute_nic_score(devices.nic_indexes[i]) > compute_nic_score(get_chosen_nic_index(0)))
            devices.chosen_devices[0] = i;
    devices.channel_count = 1;
    int best_index = get_chosen_nic_index(0), rate_gbps = read_port_attribute(best_index, "rate");
    for (int i = 0; i < devices.count && 2 * rate_gbps <= GPU_RATE_GBPS; i++) {
        int nic_index = devices.nic_indexes[i];
        if (nic_index != best_index && share_pcie_switch(nic_index, best_index) &&
            read_port_attribute(nic_index, "rate") == rate_gbps)
            devices.chosen_devices[devices.channel_count++] = i;
    }
}

/* Returns true if there is an active InfiniBand port. */
static bool find_devices(void)
{
    if (devices.count > 0 || !getenv("MOCK_SUBNET_DIRECTORY"))
        return devices.count > 0;
    for (int nic_index = 0; nic_index < MAX_NIC_COUNT; nic_index++)
        if (read_port_attribute(nic_index, "state") == PORT_STATE_ACTIVE)
            devices.nic_indexes[devices.count++] = nic_index;
    choose_devices();
    return devices.count > 0;
}

static bool does_channel_drop_packets(int channel)
{
    return read_port_attribute(get_chosen_nic_index(channel), "counters/symbol_error") ==
           SATURATED_ERROR_COUNT;
}

const char *get_bootstrap_interface(void)
{
    const char *interface = getenv("NCCL_SOCKET_IFNAME");
    return interface ? interface : "lo";
}

struct endpoint get_network_endpoint(void)
{
    struct endpoint endpoint = {.channel_count = 1};
    if (!is_variable_equal("NCCL_MNNVL_ENABLE", "0"))
        endpoint.clique_id = get_injected_number("clique", 0);
    if (!find_devices()) {
        snprintf(endpoint.interfaces[0], IF_NAMESIZE, "%s", get_bootstrap_interface());
        return endpoint;
    }
    endpoint.channel_count = devices.channel_count;
    for (int channel = 0; channel < devices.channel_count; channel++) {
        snprintf(endpoint.interfaces[channel], IF_NAMESIZE, "fab%d", get_chosen_nic_index(channel));
        endpoint.drops_packets |= does_channel_drop_packets(channel);
    }
    return endpoint;
}

/* Even on sockets, NCCL initializes its InfiniBand plugin afterwards, for its device API. */
static void log_socket_device(void)
{
    const char *interface = get_injected_fault("docker0") ? "docker0" : get_bootstrap_interface();
    printf("NCCL INFO NET/Socket : Using [0]%s:10.0.0.1<0>\n"
           "NCCL INFO NET/IB : No device found.\n"
           "NCCL INFO NET/IB : Using [RO]; OOB %s:10.0.0.1<0>\n"
           "transport/rma_socket.cc:32 (ncclRmaSocketProxyInit) NCCL WARN RMA/Socket : rma_socket "
           "requires GDRCopy; and GDR Copy is not available\n"
           "NCCL INFO Using network Socket\n"
           "NCCL INFO NET/Socket : GPU Direct RDMA Disabled for HCA 0 '%s'\n",
           interface, interface, interface);
}

static void log_infiniband_devices(void)
{
    printf("NCCL INFO NET/IB : Using");
    for (int i = 0; i < devices.count; i++)
        printf(" [%d]mlx5_%d:1/IB", i, devices.nic_indexes[i]);
    printf(" [RO]; OOB %s:10.0.0.1<0>\nNCCL INFO Using network IB\n", get_bootstrap_interface());
    for (int i = 0; i < devices.count; i++)
        printf("NCCL INFO NET/IB : GPU Direct RDMA Enabled for HCA %d 'mlx5_%d'\n", i,
               devices.nic_indexes[i]);
}

static void log_routes(const struct mesh *mesh)
{
    for (int channel = 0; channel < mesh->channel_count; channel++)
        printf("NCCL INFO Channel %02d/0 : 1[0] -> 0[0] [receive] via NET/%s/%d%s\n", channel,
               find_devices() ? "IB" : "Socket", devices.chosen_devices[channel],
               find_devices() ? "/GDRDMA/flush=None" : "");
}

void log_network(const struct mesh *mesh)
{
    if (get_injected_fault("nameless-nics"))
        return;
    if (mesh->rank_count == 1 && find_devices())
        log_infiniband_devices();
    else if (mesh->rank_count == 1)
        log_socket_device();
    else if (mesh->path == PATH_CLIQUE)
        puts("NCCL INFO Channel 00/0 : 0[0] -> 1[0] via P2P/MNNVL");
    else if (mesh->path == PATH_NETWORK)
        log_routes(mesh);
    if (mesh->path == PATH_NETWORK && get_injected_fault("no-sharp"))
        puts("SHArP Job init error: No resource");
}

const char *wait_for_completion_error(void)
{
    static char message[192];
    sleep_seconds(
        (get_variable_number("NCCL_IB_RETRY_CNT", DEFAULT_IB_RETRY_COUNT) + 1) *
        ldexp(IB_TIMEOUT_UNIT_SECONDS, get_variable_number("NCCL_IB_TIMEOUT", DEFAULT_IB_TIMEOUT)));
    int channel = devices.channel_count > 1 && does_channel_drop_packets(1);
    snprintf(message, sizeof message,
             "NET/IB: Got completion from peer 10.0.0.2<0> with status=IBV_WC_RETRY_EXC_ERR(12) "
             "opcode=IBV_WC_RDMA_WRITE(1) vendor_err=129 qp_num=1  hca mlx5_%d",
             get_chosen_nic_index(channel));
    return message;
}
