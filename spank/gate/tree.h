/* The tree along which a job's gates pass messages. Its root is the leader, rank 0. */
#pragma once

#include <stdint.h>

#include "common/string_list.h"
#include "policy/model/values.h"
#include "runner/protocol/version.h"

/* Each message costs both ends a MUNGE credential, so a narrow tree keeps the work of each gate
 * independent of the job's size. */
enum { TREE_FAN_OUT = 4 };

/* A set of the participants that one gate waits for: one bit for each child, and one for itself. */
typedef uint32_t participant_mask;
static constexpr participant_mask PARTICIPANT_SELF = 1U << TREE_FAN_OUT;

/* Returns the parent of `rank`, or LEADER_RANK for the leader itself. */
int get_parent_rank(int rank);

/* Returns the children of `rank` in a job of `node_count` nodes. For a leaf, `high` is below
 * `low`. */
struct range get_child_ranks(int rank, int node_count);

/* Returns the bit of `child_rank` in the masks of its parent. */
participant_mask get_participant_bit(int child_rank);

/* Returns all participants of `rank` in a job of `node_count` nodes. */
participant_mask get_all_participants(int rank, int node_count);

/* Returns a list of the nodes that delay the gate at `rank`. `node_names` and `pending_masks` are
 * indexed by rank; a mask has what that gate is known to wait for, or 0 if it has not said. The
 * caller frees the string. */
NEVER_NULL char *format_pending_nodes(const struct strings *node_names, int rank,
                                      const participant_mask *pending_masks);
