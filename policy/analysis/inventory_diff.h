/* Compares the inventory of each node with those of the other nodes of its class. */
#pragma once

#include "policy/model/check.h"

/* How one node differs from its peers or its history. All but `symptoms` describe its most
 * important difference. */
struct inventory_diff {
    symptom_set symptoms;
    enum symptom described_symptom; /* SYMPTOM_NONE if `description` is null */
    bool is_unconfirmed;            /* it makes the node a suspect, and not faulty */
    int local_gpu_index;            /* the position in the node's `gpus`, or NO_INDEX */
    uint32_t rerouted_rail_mask;    /* a bit for each rail that NCCL routed around `nic_name` */
    char *nic_name;                 /* or null */
    char *description;              /* gives the node's value and the expected one; or null */
};

/* Returns an item for each node of `check`; free them with inventory_diffs_free(). A node is faulty
 * only if it differs from a majority of at least two nodes, or from both its peers and its own
 * history, so that other hardware does not look faulty. */
struct inventory_diff *compare_inventories(const struct check *check);

/* Frees the array `diffs` of `count` items. */
void inventory_diffs_free(struct inventory_diff *diffs, int count);

/* Returns the name of the NIC to report for a failure of `node`, which has `diff`, on the rail at
 * `rail_index`: the NIC that NCCL bypassed, or else the one that had an error, or else those that
 * the rail used. It may be null. `diff` or `node` owns it. */
const char *get_rail_fault_nic_name(const struct inventory_diff *diff, const struct node *node,
                                    int rail_index);
