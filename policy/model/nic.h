/* A network interface of a node: an RDMA or CXI device, or an interface of NCCL's sockets. */
#pragma once

#include "common/schema.h"

/* Whether NCCL may use a NIC. */
enum nic_selection {
    NIC_SELECTED,   /* NCCL lists it, or has logged no list */
    NIC_NOT_LISTED, /* it is down, or NCCL cannot open it or does not support it */
    NIC_EXCLUDED,   /* the site's NCCL_IB_HCA excludes it */
};

/* A number is 0, and a string is null, if it is unknown. */
struct nic {
    char *name;
    double rate_gbps;     /* gigabits per second, summed over the active ports; 0 if it is down */
    bool is_down;         /* no port is active */
    bool is_initializing; /* it is down, but has a link and waits for the subnet manager */
    enum nic_selection selection;
    /* The lowest values of all PCIe links between the NIC and its root port. */
    int pcie_width;         /* lanes */
    double pcie_speed_gtps; /* gigatransfers per second */
    char *pci_address;      /* such as "0000:19:00.0" */
    char *pci_device_id;    /* such as "0x1021"; it identifies the model */
    char *root_port;        /* the address of the topmost PCI device on the path to the NIC */
    char *limiting_bridge;  /* the address of a bridge whose link is worse than the NIC's own */
    char *switch_name;      /* of the leaf switch that it is attached to */
};

extern const struct schema nic_schema;

/* Frees all that `nic` owns, and zeroes it. */
void nic_free(struct nic *nic);

/* Returns the index of the NIC called `name` among the `count` items of `nics`, or -1. */
int find_nic_index(const struct nic *nics, int count, const char *name);

/* Returns true if the models of `first` and `second` are both known, and differ. */
bool are_different_nic_models(const struct nic *first, const struct nic *second);

/* Returns the first of the `count` items of `nics` that has the highest rate, or null if `count` is
 * 0. */
const struct nic *find_fastest_nic(const struct nic *nics, int count);

/* Returns true if `first` and `second`, NICs of one node, are the same NIC or are known to be below
 * one PCIe root port, as the ports of one card and the cards on one PCIe switch are. */
bool nics_share_root_port(const struct nic *first, const struct nic *second);
