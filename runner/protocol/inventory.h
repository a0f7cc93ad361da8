/* The properties of a node and of its GPUs, on their way from the workers to the leader. A string
 * is null where the property is unknown. */
#pragma once

#include "policy/model/nic.h"
#include "policy/model/symptom.h"

/* What the GPUs of a node have in common. The leader gets that of the node's first worker. */
struct node_inventory {
    char *gpu_model, *nccl_version, *driver_version;
    char *product_name;  /* of the machine */
    char *nvlink_clique; /* as in struct node */
    struct nic *nics;    /* a round's response has none if they are unchanged */
    int nic_count;
};

extern const struct schema node_inventory_schema;

/* What a runner knows about one GPU, from the messages and the NCCL log of its workers. */
struct gpu_inventory {
    int slurm_index; /* Slurm's index */
    char *uuid;
    char *nic_name;          /* the NIC that NCCL used for the GPU's rail */
    char *failed_nic_name;   /* the NIC for which NCCL logged an error on that rail */
    int pcie_width;          /* lanes under load; 0 if unknown */
    int active_nvlink_count; /* 0 if unknown */
    symptom_set symptoms;    /* since the current worker started */
    /* An id that no communicator has used yet, for the next one in which this GPU has rank 0. The
     * leader thus has it before it plans a round, which saves the group an exchange. */
    char *communicator_id;
};

extern const struct schema gpu_inventory_schema;
