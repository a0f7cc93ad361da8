/* Finds the nodes of a cluster snapshot that can be a suspect's peers in a retest job. */
#pragma once

#include "policy/action/snapshot.h"

/* Returns the candidates for the suspect of `state`, which must be a node of `snapshot`. `report`
 * is that of the checked job. `snapshot` must have the topology, the other jobs, the retest jobs,
 * and the drain records of snapshot_list_same_type_names() for the suspect. Sets
 * `*suspect_wait_seconds` like a candidate's `wait_seconds`. The names point into `snapshot`. The
 * caller frees the list. */
struct peer_candidate_list find_peer_candidates(const struct report *report,
                                                const struct cluster_snapshot *snapshot,
                                                const struct retest_state *state,
                                                double *suspect_wait_seconds);

/* Frees the items of `list`, and leaves it empty. */
void peer_candidate_list_free(struct peer_candidate_list *list);

/* Returns true if one of `peer_names` is on the leaf switch of the node of `entry`, on the rail
 * that has failed, according to Slurm's topology in `snapshot` or to the inventory of `report`. */
bool has_same_switch_peer(const struct report *report, const struct cluster_snapshot *snapshot,
                          const struct flagged_entry *entry, const struct strings *peer_names);

/* Returns true if `entry` shows that its node has failed, and not only one of its pairs. */
bool is_failure_isolated(const struct flagged_entry *entry);
