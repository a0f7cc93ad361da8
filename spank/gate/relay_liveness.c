/* Tracks late participants, and pings slurmd. */
#include "spank/gate/relay_liveness.h"

#include "common/clock.h"

/* A slurmd that reconfigures or shuts down stops forwarding messages, and waits for its prologs. A
 * prolog that outlasts this wait fails and drains the node, or from Slurm 23.11 is abandoned with
 * its job. The wait may be as short as 5 s, so the sum of these two must be well below that. */
static constexpr double PING_INTERVAL_SECONDS = 1;
static constexpr double PING_TIMEOUT_SECONDS = 2;

static participant_mask get_pending_mask(const struct relay *relay)
{
    return relay->all_participants &
           ~(relay->is_running ? relay->gathered_mask : relay->joined_mask);
}

/* A follower that has received from all of its participants, or from none, waits for the leader. */
static bool is_delayed_by_subtree(const struct relay *relay)
{
    participant_mask pending_mask = get_pending_mask(relay);
    return pending_mask != 0 && pending_mask != relay->all_participants;
}

void report_pending_participants(struct relay *relay)
{
    struct gate_pending pending = {get_pending_mask(relay), relay->is_running};
    participant_mask *reported_mask = &relay->pending_masks[relay->job->rank];
    if (pending.pending_mask == *reported_mask || !is_delayed_by_subtree(relay))
        return;
    *reported_mask = pending.pending_mask;
    transport_send(relay->transport, LEADER_RANK,
                   (struct gate_message){GATE_MESSAGE_PENDING, .pending = pending}, nullptr,
                   relay->deadline);
}

void record_pending_participants(struct relay *relay, int sender_rank,
                                 const struct gate_pending *pending)
{
    if (pending->is_running == relay->is_running)
        relay->pending_masks[sender_rank] = pending->pending_mask;
}

struct error create_timeout_error(struct relay *relay)
{
    const struct job_context *job = relay->job;
    double seconds = relay->deadline - job->start_time;
    struct error error;
    if (!is_leader(relay) && !is_delayed_by_subtree(relay)) {
        int parent_rank = get_parent_rank(job->rank);
        bool is_indirect = parent_rank != LEADER_RANK;
        error_format(&error, "no message from %s%s%s within %.0f s", job->nodes.items[LEADER_RANK],
                     is_indirect ? " via " : "", is_indirect ? job->nodes.items[parent_rank] : "",
                     seconds);
        return error;
    }
    relay->pending_masks[job->rank] = get_pending_mask(relay);
    AUTO_FREE char *names = format_pending_nodes(&job->nodes, job->rank, relay->pending_masks);
    error_format(&error, "%s did not %s within %.0f s", names,
                 relay->is_running ? "respond" : "join", seconds);
    return error;
}

void schedule_ping(struct relay *relay)
{
    relay->is_ping_pending = false;
    relay->ping_deadline = clock_now() + PING_INTERVAL_SECONDS;
}

void handle_ping_deadline(struct relay *relay)
{
    if (relay->is_ping_pending) {
        fail_relay(relay, "slurmd on %s does not respond; it may be reconfiguring",
                   get_own_node_name(relay->job));
        relay->deadline = clock_now();
        transport_abandon_sends();
        return;
    }
    relay->is_ping_pending = true;
    relay->ping_deadline = clock_now() + PING_TIMEOUT_SECONDS;
    transport_send(relay->transport, relay->job->rank, (struct gate_message){GATE_MESSAGE_PING},
                   nullptr, relay->ping_deadline);
}
