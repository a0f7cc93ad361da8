/* The schemas of the inventory. Every node sends it after every round, so the keys are short. */
#include "runner/protocol/inventory.h"

#define SCHEMA_STRUCT struct node_inventory
const struct schema node_inventory_schema =
    SCHEMA(
    FIELD("model", gpu_model, .presence = FIELD_NULLABLE),
    FIELD("nccl", nccl_version, .presence = FIELD_NULLABLE),
    FIELD("driver", driver_version, .presence = FIELD_NULLABLE),
    FIELD("product", product_name, .presence = FIELD_NULLABLE),
    FIELD("clique", nvlink_clique, .presence = FIELD_OPTIONAL),
    ARRAY_FIELD("nics", nics, nic_count, &nic_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct gpu_inventory
const struct schema gpu_inventory_schema =
    SCHEMA(
    FIELD("index", slurm_index),
    FIELD("uuid", uuid, .presence = FIELD_NULLABLE),
    FIELD("nic", nic_name, .presence = FIELD_NULLABLE),
    FIELD("failed_nic", failed_nic_name, .presence = FIELD_OPTIONAL),
    FIELD("pcie_width", pcie_width),
    FIELD("nvlinks", active_nvlink_count),
    SYMPTOM_SET_FIELD("symptoms", symptoms),
    FIELD("id", communicator_id, .presence = FIELD_NULLABLE));
#undef SCHEMA_STRUCT
