/* Finds out which node delays a check, and whether this node's slurmd still forwards messages. */
#pragma once

#include "spank/gate/relay_state.h"

/* On an overdue follower: tells the leader which participants this gate waits for, if that has
 * changed. Without it the leader would know only which subtree is late. */
void report_pending_participants(struct relay *relay);

/* On the leader: records `pending` from `sender_rank`, unless it is of another phase. */
void record_pending_participants(struct relay *relay, int sender_rank,
                                 const struct gate_pending *pending);

/* Returns the error of a relay that has reached its deadline. It names the nodes that are late. */
struct error create_timeout_error(struct relay *relay);

/* Sets `ping_deadline` for the next ping. Call it at the start, and when a ping has returned. */
void schedule_ping(struct relay *relay);

/* Call it at `ping_deadline`. Sends this gate a ping through its own slurmd. If the previous ping
 * has not returned, fails and ends the relay instead. */
void handle_ping_deadline(struct relay *relay);
