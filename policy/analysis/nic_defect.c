/* Compares one NIC with its reference. */
#include "policy/analysis/nic_defect.h"

#include <string.h>

static bool are_known_and_equal(const char *first, const char *second)
{
    return first && second && strcmp(first, second) == 0;
}

static const struct nic *find_nic_at_address(struct nic_list nics, const char *pci_address)
{
    for (int i = 0; pci_address && i < nics.count; i++)
        if (are_known_and_equal(nics.items[i].pci_address, pci_address))
            return &nics.items[i];
    return nullptr;
}

static struct nic_list get_node_nics(const struct node *node)
{
    return (struct nic_list){node->nics, node->nic_count};
}

const struct nic *find_corresponding_nic(const struct node *node, struct nic_list reference,
                                         const struct nic *reference_nic)
{
    /* Equal nodes list their NICs in the same order, which saves the search. */
    ptrdiff_t nic_index = reference_nic - reference.items;
    if (nic_index < node->nic_count &&
        are_known_and_equal(node->nics[nic_index].pci_address, reference_nic->pci_address))
        return &node->nics[nic_index];
    const struct nic *nic = find_nic_at_address(get_node_nics(node), reference_nic->pci_address);
    if (nic)
        return nic;
    nic = find_node_nic(node, reference_nic->name);
    return nic && !find_nic_at_address(reference, nic->pci_address) ? nic : nullptr;
}

static bool is_known_and_lower(double value, double reference_value)
{
    return value > 0 && value < reference_value;
}

static enum nic_defect_type compare_nics(const struct nic *nic, const struct nic *reference_nic)
{
    if (!nic)
        return NIC_DEFECT_MISSING;
    if (nic->is_down)
        return NIC_DEFECT_DOWN;
    if (nic->selection == NIC_NOT_LISTED && reference_nic->selection == NIC_SELECTED)
        return NIC_DEFECT_NOT_LISTED;
    if (is_known_and_lower(nic->rate_gbps, reference_nic->rate_gbps))
        return NIC_DEFECT_RATE;
    if (is_known_and_lower(nic->pcie_width, reference_nic->pcie_width))
        return NIC_DEFECT_PCIE_WIDTH;
    if (is_known_and_lower(nic->pcie_speed_gtps, reference_nic->pcie_speed_gtps))
        return NIC_DEFECT_PCIE_SPEED;
    return NIC_DEFECT_NONE;
}

/* A name counts once, because a history lists a NIC again if its address has changed. */
static int count_nics_as_good_as(struct nic_list nics, const struct nic *reference_nic)
{
    int count = 0;
    for (int i = 0; i < nics.count; i++)
        count += compare_nics(&nics.items[i], reference_nic) == NIC_DEFECT_NONE &&
                 find_nic_index(nics.items, i, nics.items[i].name) < 0;
    return count;
}

static bool have_same_name_and_address(const struct nic *first, const struct nic *second)
{
    return strcmp(first->name, second->name) == 0 &&
           are_known_and_equal(first->pci_address, second->pci_address);
}

struct nic_defect find_nic_defect(const struct node *node, struct nic_list reference,
                                  const struct nic *reference_nic)
{
    static const struct nic_defect no_defect = {.type = NIC_DEFECT_NONE};
    /* A reference without a rate is down, or is an interface of NCCL's sockets. */
    if (reference_nic->rate_gbps == 0)
        return no_defect;
    const struct nic *nic = find_corresponding_nic(node, reference, reference_nic);
    enum nic_defect_type type = compare_nics(nic, reference_nic);
    if (type == NIC_DEFECT_NONE || (nic && are_different_nic_models(nic, reference_nic)))
        return no_defect;
    /* Equal nodes may enumerate their NICs differently, so an inexact match needs the counts. So
     * does NCCL's list: aws-ofi-nccl names a group of NICs after one, and instances differ in
     * which. */
    if (!(nic && have_same_name_and_address(nic, reference_nic) && type != NIC_DEFECT_NOT_LISTED) &&
        count_nics_as_good_as(get_node_nics(node), reference_nic) >=
            count_nics_as_good_as(reference, reference_nic))
        return no_defect;
    return (struct nic_defect){type, nic, reference_nic, reference.count};
}

bool is_same_nic_defect(const struct nic_defect *first, const struct nic_defect *second)
{
    if (first->type != second->type || first->nic != second->nic)
        return false;
    const struct nic *first_nic = first->reference_nic, *second_nic = second->reference_nic;
    return first->nic || strcmp(first_nic->name, second_nic->name) == 0 ||
           are_known_and_equal(first_nic->pci_address, second_nic->pci_address);
}

const char *get_defective_nic_name(const struct nic_defect *defect)
{
    return (defect->nic ? defect->nic : defect->reference_nic)->name;
}

/* Returns the NIC's name, with the location of its worst PCIe link if that is not its own. */
static char *format_pcie_link_owner(const struct nic *nic)
{
    return nic->limiting_bridge ? xformat("%s's bridge %s", nic->name, nic->limiting_bridge)
                                : xstrdup(nic->name);
}

char *format_nic_defect(const struct node *node, const struct nic_defect *defect,
                        const char *reference_name)
{
    const struct nic *nic = defect->nic, *expected = defect->reference_nic;
    if (!nic)
        return xformat("%s%s%s is missing: %d NIC%s, %s %d", expected->name,
                       expected->pci_address ? " at " : "", or_empty(expected->pci_address),
                       node->nic_count, get_plural_suffix(node->nic_count), reference_name,
                       defect->reference_nic_count);
    AUTO_FREE char *link_owner = format_pcie_link_owner(nic);
    switch (defect->type) {
    case NIC_DEFECT_NOT_LISTED:
        return xformat("NCCL cannot use %s, although its port is up", nic->name);
    case NIC_DEFECT_RATE:
        return xformat("%s runs at %g Gb/s, %s at %g", nic->name, nic->rate_gbps, reference_name,
                       expected->rate_gbps);
    case NIC_DEFECT_PCIE_WIDTH:
        return xformat("%s has %d PCIe lanes, %s %d", link_owner, nic->pcie_width, reference_name,
                       expected->pcie_width);
    case NIC_DEFECT_PCIE_SPEED:
        return xformat("%s has PCIe at %g GT/s, %s at %g", link_owner, nic->pcie_speed_gtps,
                       reference_name, expected->pcie_speed_gtps);
    default:
        return xformat("port %s %s", nic->name,
                       nic->is_initializing ? "has a link, but is not active" : "is down");
    }
}
