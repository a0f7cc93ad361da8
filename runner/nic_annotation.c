/* Completes a node's NICs from NCCL's log and from the switch cache. */
#include "runner/nic_annotation.h"

#include "common/string_util.h"

/* Returns true if `log` lists an active NIC of sysfs. If not, NCCL uses sockets, or its network
 * plugin has other names for the NICs. */
static bool lists_sysfs_nic(const struct node_inventory *inventory, const struct nccl_log *log)
{
    for (int i = 0; i < inventory->nic_count; i++)
        if (inventory->nics[i].rate_gbps > 0 &&
            strings_contain(&log->physical_nics, inventory->nics[i].name))
            return true;
    return false;
}

/* Env can give each worker its own NICs, so one worker that lists the NIC is enough. */
static enum nic_selection get_selection(const struct node_inventory *inventory, const char *name,
                                        const struct nccl_log *const *logs, int log_count)
{
    bool is_excluded = false, is_allowed = false, is_omitted = false;
    for (int i = 0; i < log_count; i++) {
        if (!logs[i]->network)
            continue;
        if (strings_contain(&logs[i]->physical_nics, name))
            return NIC_SELECTED;
        if (is_nic_excluded(logs[i], name)) {
            is_excluded = true;
        } else {
            is_allowed = true;
            is_omitted |= lists_sysfs_nic(inventory, logs[i]);
        }
    }
    if (is_omitted)
        return NIC_NOT_LISTED;
    return is_excluded && !is_allowed ? NIC_EXCLUDED : NIC_SELECTED;
}

static void add_listed_nic(struct node_inventory *inventory, const char *name)
{
    int nic_index = find_nic_index(inventory->nics, inventory->nic_count, name);
    if (nic_index < 0) {
        *PUSH(inventory->nics, inventory->nic_count) = (struct nic){.name = xstrdup(name)};
        return;
    }
    /* NCCL lists only active ports, and has read their state after the worker. */
    struct nic *nic = &inventory->nics[nic_index];
    nic->is_down = nic->is_initializing = false;
}

void annotate_nics_from_logs(struct node_inventory *inventory, const struct nccl_log *const *logs,
                             int log_count)
{
    for (int i = 0; i < inventory->nic_count; i++)
        inventory->nics[i].selection =
            get_selection(inventory, inventory->nics[i].name, logs, log_count);
    for (int i = 0; i < log_count; i++)
        for (int j = 0; logs[i]->network && j < logs[i]->physical_nics.count; j++)
            add_listed_nic(inventory, logs[i]->physical_nics.items[j]);
}

void annotate_nics_with_switches(struct node_inventory *inventory, const struct switch_cache *cache)
{
    for (int i = 0; i < inventory->nic_count; i++) {
        const char *switch_name = find_nic_switch(cache, inventory->nics[i].name);
        if (switch_name)
            replace_text(&inventory->nics[i].switch_name, switch_name);
    }
}
