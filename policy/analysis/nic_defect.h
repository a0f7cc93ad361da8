/* Compares each NIC of a node with the same NIC in a reference: a peer, or the node's history. It
 * uses only each NIC's own state, rate and PCIe link, which no other node can influence. */
#pragma once

#include "policy/model/node.h"

/* In descending priority. */
enum nic_defect_type {
    NIC_DEFECT_DOWN,
    NIC_DEFECT_MISSING,
    NIC_DEFECT_NOT_LISTED, /* the NIC is up, but NCCL does not list it */
    NIC_DEFECT_RATE,
    NIC_DEFECT_PCIE_WIDTH,
    NIC_DEFECT_PCIE_SPEED,
    NIC_DEFECT_NONE,
};

/* It owns nothing. */
struct nic_list {
    const struct nic *items;
    int count;
};

/* How one NIC is worse than its reference. It owns nothing. */
struct nic_defect {
    enum nic_defect_type type;
    const struct nic *nic; /* the node's; null if it is missing */
    const struct nic *reference_nic;
    int reference_nic_count; /* of the list that has `reference_nic` */
};

/* Returns the NIC of `node` that corresponds to `reference_nic`, an item of `reference`, or null.
 * The PCI address has precedence, because the kernel renumbers the NICs when one is missing. */
const struct nic *find_corresponding_nic(const struct node *node, struct nic_list reference,
                                         const struct nic *reference_nic);

/* Returns how the NIC of `node` that corresponds to `reference_nic`, an item of `reference`, is
 * worse than it. An unknown value, another model and other names for equal NICs are no defect. */
struct nic_defect find_nic_defect(const struct node *node, struct nic_list reference,
                                  const struct nic *reference_nic);

/* Returns true if `first` and `second`, which were found on one node, are the same defect. */
bool is_same_nic_defect(const struct nic_defect *first, const struct nic_defect *second);

/* Returns the name of the NIC that has `defect`. */
const char *get_defective_nic_name(const struct nic_defect *defect);

/* Describes `defect` of `node`. `reference_name`, such as "its peers", introduces the value of the
 * reference. The caller frees the text. */
NEVER_NULL char *format_nic_defect(const struct node *node, const struct nic_defect *defect,
                                   const char *reference_name);
