/* What the leader has read from slurmctld. A read may block; the supervisor's deadline bounds it.
 */
#pragma once

#include "spank/client/job.h"
#include "spank/client/job_nodes.h"
#include "spank/client/node_table.h"
#include "spank/gate/job_context.h"

/* A node that this gate has drained. */
struct drained_node {
    char *name, *cause_id;
};

/* Set `job`, and zero the rest. It lives until the gate exits. */
struct controller_state {
    const struct job_context *job;
    struct job_record job_record; /* its `info` is null until slurmctld has answered */
    struct job_node *job_nodes;   /* one for each of the job's nodes */
    bool has_topology;
    struct leaf_switch_map topology;
    struct drained_node *drained_nodes; /* for OnDrain */
    int drained_node_count;
};

/* Reads the job's record into `controller`. If the RPC fails, the earlier record stays. */
[[nodiscard]] bool reload_job_record(struct controller_state *controller, struct error *error);

/* Reads the topology of the job's partition into `controller`, unless it has it already. Fails as
 * load_leaf_switch_map() does. */
[[nodiscard]] bool load_topology_once(struct controller_state *controller, struct error *error);

/* Returns true if the checked attempt of the job still holds its nodes, according to the job record
 * in `controller`, which must have one. */
bool is_attempt_running(const struct controller_state *controller);
