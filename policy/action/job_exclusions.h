/* Keeps a requeued job's next attempt off the flagged nodes that are still in service. */
#pragma once

#include "policy/action/snapshot.h"

struct job_exclusions {
    struct strings nodes;     /* to add to the job's ExcNodeList */
    bool covers_faulty_nodes; /* each faulty node is removed from service or in `nodes` */
};

/* Returns true if no user's job can start on the node of `entry`: nccl-check has drained or
 * quarantined it, or `snapshot` shows it out of service. */
bool is_flagged_node_removed(const struct cluster_snapshot *snapshot,
                             const struct flagged_entry *entry);

/* Returns the flagged nodes of `report` that the job of `snapshot` can exclude, because the
 * partition has a replacement for each. Slurm would never start a job whose exclusions left no
 * nodes that meet its constraints. The caller frees the result. */
struct job_exclusions choose_job_exclusions(const struct report *report,
                                            const struct cluster_snapshot *snapshot);

/* Frees the nodes of `exclusions`. */
void job_exclusions_free(struct job_exclusions *exclusions);
