/* Decides whether a node is faulty because of its NICs. docs/verdicts.md has the rules. */
#pragma once

#include "policy/model/node.h"

enum { MIN_MAJORITY_NODE_COUNT = 2 };

/* Returns true if `count` of `total_count` nodes are enough to define the expected inventory. */
static inline bool is_inventory_majority(int count, int total_count)
{
    return count >= MIN_MAJORITY_NODE_COUNT && 2 * count > total_count;
}

/* In ascending order. */
enum nic_severity {
    NIC_SEVERITY_NONE,
    NIC_SEVERITY_WARNING,
    NIC_SEVERITY_SUSPECT,
    NIC_SEVERITY_FAULTY,
};

/* All members are zero if there is nothing to report. */
struct nic_finding {
    enum nic_severity severity;
    enum symptom symptom;
    char *nic_name;
    char *description;
    uint32_t rerouted_rail_mask; /* a bit for each rail that uses the NIC on peers, but not here */
};

/* Returns the most severe finding about the NICs of `node`, from comparing them with its history
 * and with the `peer_count` other nodes in `peers`, which have its hardware type. The caller takes
 * ownership of the strings. */
struct nic_finding evaluate_nics(const struct node *node, const struct node *const *peers,
                                 int peer_count);

/* Returns true if `first` and `second`, of one hardware type, have NICs with equal names and
 * values, and use them for the same rails. Neither can then have a finding because of the other. */
bool have_same_nic_inventory(const struct node *first, const struct node *second);
