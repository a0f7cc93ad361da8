/* Implements gather and broadcast over the gates' tree. */
#include "spank/gate/relay_fence.h"

#include <float.h>
#include <sys/param.h>

#include "common/clock.h"
#include "runner/protocol/contention.h"
#include "runner/protocol/runner_messages.h"

/* Lets the local runner leave its fence with `data`, which may be null. */
static void end_fence(const struct relay *relay, const struct bytes *data)
{
    send_to_child_process(relay, &relay->children->pmix_server, &server_request_schema,
                          &(struct server_request){SERVER_REQUEST_END_FENCE}, data);
}

void record_gather(struct relay *relay, participant_mask participant, const struct bytes *data)
{
    bytes_append(&relay->gathered_data, data->data, data->size);
    relay->gathered_mask |= participant;
    if (relay->gathered_mask != relay->all_participants)
        return;
    if (is_leader(relay))
        end_fence(relay, &relay->gathered_data);
    else
        transport_send(relay->transport, get_parent_rank(relay->job->rank),
                       (struct gate_message){GATE_MESSAGE_GATHER}, &relay->gathered_data, NO_RETRY);
    bytes_free(&relay->gathered_data);
    relay->gathered_mask = 0;
}

/* The data and the runner may arrive in either order. */
static void deliver_broadcast(struct relay *relay)
{
    if (!relay->is_runner_in_broadcast || !relay->has_broadcast_data)
        return;
    end_fence(relay, &relay->broadcast_data);
    bytes_free(&relay->broadcast_data);
    relay->is_runner_in_broadcast = relay->has_broadcast_data = false;
}

void handle_broadcast(struct relay *relay, struct bytes *data)
{
    send_to_child_gates(relay, (struct gate_message){GATE_MESSAGE_BROADCAST}, data);
    bytes_free(&relay->broadcast_data);
    relay->broadcast_data = STEAL(*data);
    relay->has_broadcast_data = true;
    deliver_broadcast(relay);
}

void poll_check_queue(struct relay *relay)
{
    if (!relay->is_queued)
        return;
    if (visit_preceding_checks(relay->queue, nullptr) > 0) {
        if (clock_now() < relay->queue_deadline)
            return;
        if (visit_preceding_checks(relay->queue, record_check_overlap) > 0)
            record_check_overlap(relay->job->id);
    }
    relay->is_queued = false;
    relay->has_passed_queue = true;
    record_gather(relay, PARTICIPANT_SELF, &relay->queued_data);
}

static void enter_gather(struct relay *relay, const struct bytes *data)
{
    /* Only the leader's runner receives data, so the others need not wait. */
    if (!is_leader(relay))
        end_fence(relay, nullptr);
    if (relay->has_passed_queue) {
        record_gather(relay, PARTICIPANT_SELF, data);
        return;
    }
    /* The first gather ends the workers' start, and the leader can plan no test without it. */
    bytes_append(&relay->queued_data, data->data, data->size);
    relay->is_queued = true;
    poll_check_queue(relay);
}

static void enter_broadcast(struct relay *relay, const struct bytes *data)
{
    if (is_leader(relay)) {
        send_to_child_gates(relay, (struct gate_message){GATE_MESSAGE_BROADCAST}, data);
        end_fence(relay, nullptr);
    } else {
        relay->is_runner_in_broadcast = true;
        deliver_broadcast(relay);
    }
}

static void send_start_message(const struct relay *relay, const struct server_event *event)
{
    /* 0 would mean that the runner's own timeout applies. */
    struct start_message message = {event->client_environment, relay->parameters,
                                    MAX(relay->rounds_deadline - clock_now(), DBL_EPSILON)};
    send_to_child_process(relay, &relay->children->runner, &start_message_schema, &message,
                          nullptr);
}

void handle_server_event(struct relay *relay, const struct server_event *event,
                         const struct bytes *payload)
{
    switch (event->type) {
    case SERVER_EVENT_READY:
        send_start_message(relay, event);
        break;
    case SERVER_EVENT_GATHER:
        enter_gather(relay, payload);
        break;
    case SERVER_EVENT_BROADCAST:
        enter_broadcast(relay, payload);
        break;
    }
}
