/* Joins the gates, and starts the check. */
#include "spank/gate/relay_startup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "common/clock.h"
#include "spank/gate/watchdog.h"

/* After its relay has ended, a follower may query slurmctld, and then writes its history. */
enum { FOLLOWER_CLEANUP_STEP_COUNT = 2 };
/* A check waits for others on its nodes only during this first part of its time for rounds. */
static constexpr double MAX_QUEUE_TIME_FRACTION = 0.5;

void record_join(struct relay *relay, participant_mask participant, struct gate_join join)
{
    if (relay->joined_mask & participant)
        return;
    relay->joined_mask |= participant;
    relay->has_cached_pass &= join.has_cached_pass;
    relay->queue->max_ticket = MAX(relay->queue->max_ticket, join.max_ticket);
    if (relay->joined_mask != relay->all_participants)
        return;
    if (is_leader(relay))
        relay->is_complete = true;
    else
        transport_send(relay->transport, get_parent_rank(relay->job->rank),
                       (struct gate_message){GATE_MESSAGE_JOIN, .join = {relay->has_cached_pass,
                                                                         relay->queue->max_ticket}},
                       nullptr, relay->deadline);
}

/* Starts the child processes unless they are running, and lets the runner connect. */
static void start_check(struct relay *relay, const struct gate_start *start, double deadline)
{
    const struct job_context *job = relay->job;
    relay->is_running = true;
    relay->deadline = deadline;
    relay->pending_masks[job->rank] = 0;
    set_check_ticket(relay->queue, MIN(MAX(start->ticket, 1), MAX_TICKET));
    relay->rounds_deadline = clock_now() + start->rounds_seconds;
    relay->queue_deadline = clock_now() + start->queue_seconds;
    struct error error;
    if (!relay->has_failed && !start_children(relay->children, job, &error))
        fail_relay(relay, "%s", error.message);
    struct server_request request = {SERVER_REQUEST_REGISTER, start->pmix_namespace, job->rank,
                                     job->nodes.count};
    send_to_child_process(relay, &relay->children->pmix_server, &server_request_schema, &request,
                          nullptr);
}

void broadcast_start(struct relay *relay)
{
    const struct job_context *job = relay->job;
    uint64_t secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret) {
        fail_relay(relay, "cannot create a PMIx namespace: getrandom: %s", strerror(errno));
        return;
    }
    AUTO_FREE char *pmix_namespace =
        xformat("nccl-check-%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    const struct deadlines *deadlines = &job->deadlines;
    double elapsed_seconds = clock_now() - job->start_time;
    struct gate_start start = {
        .pmix_namespace = pmix_namespace,
        .environment = job->settings.environment,
        .rounds_seconds = relay->parameters->timeout - elapsed_seconds,
        .action_seconds = deadlines->action_seconds - elapsed_seconds,
        /* After the last round should have ended, and before the leader times out. */
        .overdue_seconds =
            (deadlines->rounds_seconds + deadlines->report_seconds) / 2 - elapsed_seconds,
        .ticket = MIN(relay->queue->max_ticket, MAX_TICKET - 1) + 1,
        .queue_seconds =
            MAX_QUEUE_TIME_FRACTION * relay->parameters->soft_timeout - elapsed_seconds,
    };
    send_to_child_gates(relay, (struct gate_message){GATE_MESSAGE_START, .start = start}, nullptr);
    start_check(relay, &start, job->start_time + deadlines->report_seconds);
}

static bool are_string_lists_equal(const struct strings *left, const struct strings *right)
{
    bool are_equal = left->count == right->count;
    for (int i = 0; are_equal && i < left->count; i++)
        are_equal = strcmp(left->items[i], right->items[i]) == 0;
    return are_equal;
}

/* Compares as the receiver sees it: the encoder replaces bytes that are not UTF-8. */
static bool has_same_environment(const struct job_context *job, const struct gate_start *start)
{
    struct gate_message own_message = {GATE_MESSAGE_START,
                                       .start.environment = job->settings.environment};
    AUTO_FREE char *text = schema_format(&gate_message_schema, &own_message, MESSAGE_STYLE);
    CLEANUP(gate_message_free) struct gate_message decoded = {};
    struct error error;
    return schema_parse(&gate_message_schema, text, strlen(text), &decoded, &error) &&
           are_string_lists_equal(&decoded.start.environment, &start->environment);
}

void handle_start(struct relay *relay, const struct gate_start *start)
{
    const struct job_context *job = relay->job;
    send_to_child_gates(relay, (struct gate_message){GATE_MESSAGE_START, .start = *start}, nullptr);
    relay->overdue_time = clock_now() + start->overdue_seconds;
    double cleanup_step_seconds = job->deadlines.cleanup_step_seconds;
    double deadline = clock_now() + start->action_seconds + cleanup_step_seconds;
    set_watchdog_deadline(deadline + FOLLOWER_CLEANUP_STEP_COUNT * cleanup_step_seconds);
    start_check(relay, start, deadline);
    /* The workers already run with this node's Env. Results under another are not comparable. */
    if (!has_same_environment(job, start))
        fail_relay(relay, "%s and %s have different Env lines in slurm.conf",
                   get_own_node_name(job), job->nodes.items[LEADER_RANK]);
}
