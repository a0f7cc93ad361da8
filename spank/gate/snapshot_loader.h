/* Reads Slurm's state into the executor's cluster snapshot. */
#pragma once

#include "spank/gate/executor.h"

/* Fills the parts of the snapshot of `executor` that need no RPC: the request, the times, and the
 * job record that was read before the check. */
void init_snapshot(struct executor *executor);

/* Updates the times in the snapshot of `executor`. */
void update_snapshot_times(struct executor *executor);

/* Reloads the checked job. If the RPC fails, the snapshot keeps the earlier record. */
[[nodiscard]] action_handler execute_load_job;

/* Reloads the executor's node table, and the snapshot's nodes and reservations. If an RPC fails,
 * they stay as they were. */
[[nodiscard]] action_handler execute_load_nodes;

/* Sets Slurm's topology in the snapshot's nodes, and the published one in those of the partition
 * that Slurm has no switch for. Fails as load_topology_once() does. */
[[nodiscard]] action_handler execute_load_topology;

/* Loads the snapshot's other jobs, unless it has them already. Fails if the RPC does. */
[[nodiscard]] action_handler execute_load_other_jobs;

/* Reloads the executor's retest jobs and the snapshot's nodes under retest. If that fails, both are
 * empty. */
[[nodiscard]] action_handler execute_load_retest_jobs;

/* Replaces the snapshot's drain records with those of `action->nodes`. Never fails. */
[[nodiscard]] action_handler execute_load_drain_records;

/* Sets the snapshot's best value from the histories of `action->nodes` in StateDir. Never fails: a
 * history that cannot be read in time does not count. */
[[nodiscard]] action_handler execute_load_best_value;
