/* The schema of a NIC, and queries on NICs. */
#include "policy/model/nic.h"

#include <string.h>

static const char *const selection_names[] = {"selected", "not-listed", "excluded", nullptr};

#define SCHEMA_STRUCT struct nic
const struct schema nic_schema = SCHEMA(
    FIELD("name", name),
    FIELD("gbps", rate_gbps, .presence = FIELD_OPTIONAL),
    FIELD("down", is_down, .presence = FIELD_OPTIONAL),
    FIELD("initializing", is_initializing, .presence = FIELD_OPTIONAL),
    ENUM_FIELD("selection", selection, selection_names, .presence = FIELD_OPTIONAL),
    FIELD("lanes", pcie_width, .presence = FIELD_OPTIONAL),
    FIELD("gtps", pcie_speed_gtps, .presence = FIELD_OPTIONAL),
    FIELD("pci", pci_address, .presence = FIELD_OPTIONAL),
    FIELD("device", pci_device_id, .presence = FIELD_OPTIONAL),
    FIELD("root", root_port, .presence = FIELD_OPTIONAL),
    FIELD("bridge", limiting_bridge, .presence = FIELD_OPTIONAL),
    FIELD("switch", switch_name, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

void nic_free(struct nic *nic)
{
    schema_free(&nic_schema, nic);
}

int find_nic_index(const struct nic *nics, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(nics[i].name, name) == 0)
            return i;
    return -1;
}

bool are_different_nic_models(const struct nic *first, const struct nic *second)
{
    return first->pci_device_id && second->pci_device_id &&
           strcmp(first->pci_device_id, second->pci_device_id) != 0;
}

const struct nic *find_fastest_nic(const struct nic *nics, int count)
{
    const struct nic *fastest = nullptr;
    for (int i = 0; i < count; i++)
        if (!fastest || nics[i].rate_gbps > fastest->rate_gbps)
            fastest = &nics[i];
    return fastest;
}

bool nics_share_root_port(const struct nic *first, const struct nic *second)
{
    return first == second || (first->root_port && second->root_port &&
                               strcmp(first->root_port, second->root_port) == 0);
}
