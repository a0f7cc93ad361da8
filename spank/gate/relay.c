/* The relay's event loop: receives each message, and passes it to its handler. */
#include "spank/gate/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "common/clock.h"
#include "spank/gate/relay_fence.h"
#include "spank/gate/relay_liveness.h"
#include "spank/gate/relay_startup.h"

/* A gate's pending participants are overdue after this fraction of the join timeout. */
static constexpr double JOIN_OVERDUE_FRACTION = 0.5;
static constexpr double QUEUE_POLL_INTERVAL_SECONDS = 0.02;

/* The destination of the message that ends the event loop. At most one member is not null. */
struct relay_output {
    struct report *report;        /* from the leader's runner */
    struct node_verdict *verdict; /* from the leader, on a follower */
};

static void dispatch_gate_message(struct relay *relay, struct relay_output output,
                                  struct gate_message *message, struct bytes *payload)
{
    switch (message->type) {
    case GATE_MESSAGE_JOIN:
        record_join(relay, get_participant_bit(message->sender_rank), message->join);
        break;
    case GATE_MESSAGE_START:
        handle_start(relay, &message->start);
        break;
    case GATE_MESSAGE_GATHER:
        record_gather(relay, get_participant_bit(message->sender_rank), payload);
        break;
    case GATE_MESSAGE_BROADCAST:
        handle_broadcast(relay, payload);
        break;
    case GATE_MESSAGE_FAILURE:
        fail_relay(relay, "%s", message->failure_text);
        break;
    case GATE_MESSAGE_PENDING:
        record_pending_participants(relay, message->sender_rank, &message->pending);
        break;
    case GATE_MESSAGE_PING:
        schedule_ping(relay);
        break;
    case GATE_MESSAGE_VERDICT:
        *output.verdict = extract_node_verdict(&message->verdict, payload, relay->job->rank);
        relay->is_complete = true;
        break;
    }
}

/* These types are sent only from the leader towards the followers, so the leader must never
 * receive one. */
static bool is_for_followers(enum gate_message_type type)
{
    return type == GATE_MESSAGE_START || type == GATE_MESSAGE_BROADCAST ||
           type == GATE_MESSAGE_VERDICT;
}

static void receive_from_gate(struct relay *relay, struct relay_output output)
{
    const struct job_context *job = relay->job;
    CLEANUP(bytes_free) struct bytes text = {};
    CLEANUP(bytes_free) struct bytes payload = {};
    CLEANUP(gate_message_free) struct gate_message message = {};
    struct error error;
    /* Any user can send data through slurmd, so this must not affect the check or fill the log. */
    if (!transport_receive(relay->transport, &text, &payload, &error))
        return;
    bool is_valid = parse_gate_message(&text, job->nodes.count, &message, &error);
    if (!is_valid && error.code == EPROTONOSUPPORT)
        fail_relay(relay, "%s and %s have different releases of nccl-check", get_own_node_name(job),
                   job->nodes.items[message.sender_rank]);
    else if (!is_valid)
        fail_relay(relay, "%s: invalid message from another gate: %s", get_own_node_name(job),
                   error.message);
    else if (!output.verdict && is_for_followers(message.type))
        fail_relay(relay, "%s: unexpected message from the gate on %s", get_own_node_name(job),
                   job->nodes.items[message.sender_rank]);
    else
        dispatch_gate_message(relay, output, &message, &payload);
}

/* `error` is from receive_message() on the socket of `child`. */
static void handle_child_error(struct relay *relay, struct child_process *child,
                               const struct error *error)
{
    if (error->code == EBADMSG)
        fail_relay(relay, "%s: invalid message from the %s: %s", get_own_node_name(relay->job),
                   get_child_name(relay->children, child), error->message);
    else
        fail_relay(relay, "%s", reap_failed_child(relay->children, child, relay->job).message);
}

static void receive_from_pmix_server(struct relay *relay)
{
    struct child_process *server = &relay->children->pmix_server;
    CLEANUP(server_event_free) struct server_event event = {};
    CLEANUP(bytes_free) struct bytes payload = {};
    struct error error;
    if (receive_message(server->socket_fd, &server_event_schema, &event, &payload, relay->deadline,
                        &error))
        handle_server_event(relay, &event, &payload);
    else
        handle_child_error(relay, server, &error);
}

/* The only message of any runner is the leader's report, after the start. */
static void receive_from_runner(struct relay *relay, struct relay_output output)
{
    struct child_process *runner = &relay->children->runner;
    CLEANUP(report_free) struct report report = {};
    struct error error;
    if (!receive_message(runner->socket_fd, &report_schema, &report, nullptr, relay->deadline,
                         &error)) {
        handle_child_error(relay, runner, &error);
    } else if (!output.report) {
        fail_relay(relay, "%s: unexpected report from the runner", get_own_node_name(relay->job));
    } else {
        *output.report = STEAL(report);
        relay->is_complete = true;
    }
}

static void receive_transport_error(struct relay *relay)
{
    /* If this gate has already reported a failure, the undelivered message is that report, so the
     * leader is unreachable. A leader that has crashed is replaced by a gate that sends the verdict
     * at once, so this gate waits only briefly for it. */
    if (relay->has_failed)
        relay->deadline =
            MIN(relay->deadline, clock_now() + relay->job->deadlines.cleanup_step_seconds);
    fail_relay(relay, "%s", transport_take_error(relay->transport).message);
}

/* Waits for one event or timer, and handles it. */
static void handle_next_event(struct relay *relay, struct relay_output output)
{
    enum { GATE_INDEX, SERVER_INDEX, RUNNER_INDEX, ERROR_INDEX };
    struct pollfd poll_fds[] = {
        [GATE_INDEX] = {relay->transport->listener_fd, POLLIN, 0},
        [SERVER_INDEX] = {relay->children->pmix_server.socket_fd, POLLIN, 0},
        [RUNNER_INDEX] = {relay->children->runner.socket_fd, POLLIN, 0},
        [ERROR_INDEX] = {relay->transport->error_read_fd, POLLIN, 0},
    };
    double wake_time = MIN(relay->deadline, relay->ping_deadline);
    if (relay->is_queued)
        wake_time = MIN(wake_time, clock_now() + QUEUE_POLL_INTERVAL_SECONDS);
    if (clock_now() < relay->overdue_time)
        wake_time = MIN(wake_time, relay->overdue_time);
    else if (!is_leader(relay))
        report_pending_participants(relay);
    poll(poll_fds, COUNT_OF(poll_fds), get_milliseconds_until(wake_time));
    if (poll_fds[GATE_INDEX].revents)
        receive_from_gate(relay, output);
    else if (poll_fds[SERVER_INDEX].revents)
        receive_from_pmix_server(relay);
    else if (poll_fds[RUNNER_INDEX].revents)
        receive_from_runner(relay, output);
    else if (poll_fds[ERROR_INDEX].revents)
        receive_transport_error(relay);
    else if (clock_now() >= relay->ping_deadline)
        handle_ping_deadline(relay);
    poll_check_queue(relay);
}

/* A failure ends the leader's loop. A follower continues, because it still needs the verdict. */
static bool run_event_loop(struct relay *relay, struct relay_output output, struct error *error)
{
    while (!relay->is_complete && !(is_leader(relay) && relay->has_failed) &&
           clock_now() < relay->deadline)
        handle_next_event(relay, output);
    if (!relay->is_complete)
        *error = relay->has_failed ? relay->failure : create_timeout_error(relay);
    return relay->is_complete;
}

/* `timeout_seconds` counts from the start of the gate. */
static struct relay create_relay(const struct gate_transport *transport,
                                 struct child_processes *children, struct check_queue *queue,
                                 double timeout_seconds)
{
    const struct job_context *job = transport->job;
    struct relay relay = {
        .job = job,
        .transport = transport,
        .children = children,
        .queue = queue,
        .all_participants = get_all_participants(job->rank, job->nodes.count),
        .deadline = job->start_time + timeout_seconds,
        .has_cached_pass = true,
        .overdue_time = job->start_time + job->deadlines.join_seconds * JOIN_OVERDUE_FRACTION,
        .pending_masks = xcalloc((size_t)job->nodes.count, sizeof(participant_mask)),
    };
    schedule_ping(&relay);
    return relay;
}

static void relay_free(struct relay *relay)
{
    free(relay->pending_masks);
    bytes_free(&relay->gathered_data);
    bytes_free(&relay->broadcast_data);
    bytes_free(&relay->queued_data);
}

bool relay_wait_for_joins(const struct gate_transport *transport, struct child_processes *children,
                          struct check_queue *queue, bool *has_cached_pass, struct error *error)
{
    CLEANUP(relay_free)
    struct relay relay =
        create_relay(transport, children, queue, transport->job->deadlines.join_seconds);
    record_join(&relay, PARTICIPANT_SELF, (struct gate_join){*has_cached_pass});
    bool have_all_joined = run_event_loop(&relay, (struct relay_output){}, error);
    *has_cached_pass = have_all_joined && relay.has_cached_pass;
    return have_all_joined;
}

bool relay_run_leader(const struct gate_transport *transport, struct child_processes *children,
                      struct check_queue *queue, struct check_parameters *parameters,
                      struct report *report, struct error *error)
{
    CLEANUP(relay_free)
    struct relay relay =
        create_relay(transport, children, queue, transport->job->deadlines.report_seconds);
    relay.parameters = parameters;
    relay.joined_mask = relay.all_participants;
    broadcast_start(&relay);
    return run_event_loop(&relay, (struct relay_output){.report = report}, error);
}

bool relay_run_follower(const struct gate_transport *transport, struct child_processes *children,
                        struct check_queue *queue, bool has_cached_pass,
                        const struct error *startup_error, struct node_verdict *verdict,
                        struct error *error)
{
    /* It waits longer than the leader, so that the leader's verdict on a failed join arrives. */
    const struct deadlines *deadlines = &transport->job->deadlines;
    CLEANUP(relay_free)
    struct relay relay = create_relay(transport, children, queue,
                                      deadlines->join_seconds + deadlines->cleanup_step_seconds);
    if (startup_error)
        fail_relay(&relay, "%s", startup_error->message);
    else
        record_join(&relay, PARTICIPANT_SELF, (struct gate_join){has_cached_pass});
    return run_event_loop(&relay, (struct relay_output){.verdict = verdict}, error);
}
