/* The state of the relay's event loop, and the operations that its parts share. Only relay*.c
 * include this. Times are clock_now() values. */
#pragma once

#include "runner/protocol/check_parameters.h"
#include "spank/gate/check_queue.h"
#include "spank/gate/child_processes.h"
#include "spank/gate/transport.h"
#include "spank/gate/tree.h"

struct relay {
    const struct job_context *job;
    const struct gate_transport *transport;
    struct child_processes *children;
    struct check_queue *queue;
    participant_mask all_participants;
    double deadline;  /* the loop ends here at the latest */
    bool is_complete; /* the last join, the report or the verdict has arrived */
    bool has_failed;
    struct error failure; /* the first, if `has_failed` */

    /* relay_startup.c */
    participant_mask joined_mask;
    bool has_cached_pass; /* on all participants that have joined */
    bool is_running;      /* the leader has started the check */

    /* relay_fence.c */
    struct check_parameters *parameters; /* for the leader's runner; null on the others */
    participant_mask gathered_mask;
    struct bytes gathered_data;
    struct bytes broadcast_data; /* kept until the runner enters the broadcast */
    bool has_broadcast_data, is_runner_in_broadcast;
    double rounds_deadline; /* the leader's, which may be earlier than this node's Timeout */
    double queue_deadline;  /* for waiting for other checks on this node */
    bool is_queued;         /* the runner's first gather is held back in `queued_data` */
    bool has_passed_queue;
    struct bytes queued_data;

    /* relay_liveness.c */
    double overdue_time;             /* from then on, a follower reports whom it waits for */
    participant_mask *pending_masks; /* by rank; see format_pending_nodes() */
    bool is_ping_pending;
    double ping_deadline; /* for the pending ping to return, or else for sending the next */
};

/* Returns true if this gate is the leader. */
static inline bool is_leader(const struct relay *relay)
{
    return relay->job->rank == LEADER_RANK;
}

/* Records the formatted text as the reason why the check cannot continue, and kills the child
 * processes. A follower also tells the leader. Only the first call has an effect. */
void fail_relay(struct relay *relay, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends `message` and `payload`, which may be null, once to each child of this gate in the tree. */
void send_to_child_gates(const struct relay *relay, struct gate_message message,
                         const struct bytes *payload);

/* Sends `message`, which `schema` describes, and `payload`, which may be null, to `child`. Ignores
 * a failure: the loop detects a child that has exited, and times out on one that is stuck. */
void send_to_child_process(const struct relay *relay, const struct child_process *child,
                           const struct schema *schema, const void *message,
                           const struct bytes *payload);
