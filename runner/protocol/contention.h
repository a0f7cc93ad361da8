/* Detects that a check does not have its node to itself. */
#pragma once

#include <stdint.h>

/* Returns true if another job than `job_id` has a step on this node, `node_name`, or if the check
 * of `job_id` has overlapped with another check here. Needs no privileges, and sends no RPC. */
bool is_node_contended(uint32_t job_id, const char *node_name);

/* As root: records that the check of `job_id` overlaps with another on this node. Ignores a
 * failure. */
void record_check_overlap(uint32_t job_id);

/* Returns true if `socket_table`, in the format of /proc/net/unix, has the socket of a slurmstepd
 * of the node `node_name` and of another job than `job_id`. */
bool has_foreign_step_socket(const char *socket_table, uint32_t job_id, const char *node_name);
