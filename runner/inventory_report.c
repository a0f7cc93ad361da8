/* Builds the node inventory that a runner sends to the leader. */
#include "runner/inventory_report.h"

#include <string.h>

#include "runner/nic_annotation.h"

static void remove_nics(struct node_inventory *inventory)
{
    while (inventory->nic_count > 0)
        nic_free(&inventory->nics[--inventory->nic_count]);
}

struct node_inventory report_node_inventory(const struct node_inventory *worker_inventory,
                                            const struct nccl_log *const *logs,
                                            const struct worker_config *config,
                                            char **previous_text)
{
    struct node_inventory inventory;
    schema_copy(&node_inventory_schema, worker_inventory, &inventory);
    /* The other workers' logs alone would give a list of NICs without their properties. */
    if (!inventory.gpu_model)
        return inventory;
    annotate_nics_from_logs(&inventory, logs, config->gpu_indexes.count);
    /* Discovery runs beside the check, so the cache may have changed since the previous round. */
    CLEANUP(switch_cache_free) struct switch_cache cache = load_switch_cache();
    annotate_nics_with_switches(&inventory, &cache);
    if (is_multi_node_nvlink_disabled(config))
        free(STEAL(inventory.nvlink_clique));

    char *text = schema_format(&node_inventory_schema, &inventory, (struct json_style){});
    if (strcmp(or_empty(*previous_text), text) == 0)
        remove_nics(&inventory);
    free(*previous_text);
    *previous_text = text;
    return inventory;
}
