/* The leader's last message: the job's result for every node, and each node's history entry.
 *
 * The result is in the message, which every protocol version can read. The entries are in the
 * payload, one line of JSON for each rank from `first_rank` on, so that a node parses only its
 * own entry. */
#pragma once

#include "policy/history/entries.h"
#include "spank/gate/transport.h"

/* What one node learns from a check. */
struct node_verdict {
    struct job_result result;
    struct node_entry history; /* its `entry` is null if the check says nothing about the node */
};

/* Sends `result`, and their items of `entries`, directly to all other gates. `entries` is by rank,
 * and may be empty. Does not wait; see transport_flush_sends(). */
void send_verdict(const struct gate_transport *transport, const struct job_result *result,
                  const struct node_entry_list *entries);

/* Returns the part of `verdict` and its `payload` that is for the node at `rank`. Takes ownership
 * of the result in `verdict`, and zeroes it. An invalid history entry is logged and omitted,
 * because the result must still apply. The caller frees the return value. */
struct node_verdict extract_node_verdict(struct gate_verdict *verdict, const struct bytes *payload,
                                         int rank);

/* Frees all that `verdict` owns. */
void node_verdict_free(struct node_verdict *verdict);
