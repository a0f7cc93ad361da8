/* The messages between the gates of one job, and between a gate and its PMIx server.
 *
 * During a rolling upgrade, gates of different protocol versions meet in one job. So that they end
 * the check promptly, two things are the same in every version: the keys "type", "from" and
 * "protocol" of each gate message, and all of GATE_MESSAGE_VERDICT, which a gate accepts from any
 * version. */
#pragma once

#include "common/framing.h"
#include "runner/protocol/job_state.h"

enum gate_message_type {
    GATE_MESSAGE_JOIN,      /* to the parent: the sender and all gates below it are running */
    GATE_MESSAGE_START,     /* to the children: all have joined, so connect the runner */
    GATE_MESSAGE_GATHER,    /* to the parent; the payload is the subtree's PMIx data */
    GATE_MESSAGE_BROADCAST, /* to the children; the payload is the leading runner's PMIx data */
    GATE_MESSAGE_FAILURE,   /* to the leader: the check cannot continue */
    GATE_MESSAGE_PENDING,   /* to the leader: whom the sender is still waiting for */
    GATE_MESSAGE_PING,      /* to the sender itself, through its slurmd */
    GATE_MESSAGE_VERDICT,   /* from the leader to all; see spank/gate/verdict_message.h */
};

struct gate_join {
    bool has_cached_pass; /* on every node of the sender's subtree */
    int max_ticket;       /* in the check queues of those nodes; see spank/gate/check_queue.h */
};

/* Times are relative to the arrival of the message, because the nodes' clocks differ. */
struct gate_start {
    char *pmix_namespace;       /* a secret */
    struct strings environment; /* the leader's Env and EnvFile entries, unexpanded */
    double rounds_seconds;      /* until the rounds must end */
    double action_seconds;      /* until the leader must have acted */
    double overdue_seconds;     /* until a waiting gate sends GATE_MESSAGE_PENDING */
    int ticket;                 /* of this check, in each node's check queue */
    double queue_seconds;       /* until the tests start, even beside another check */
};

struct gate_pending {
    uint32_t pending_mask; /* a participant_mask; see spank/gate/tree.h */
    bool is_running;       /* it waits for GATE_MESSAGE_GATHER, and not for GATE_MESSAGE_JOIN */
};

struct gate_verdict {
    struct job_result result;
    int first_rank; /* of the node whose history entry is first in the payload */
};

struct gate_message {
    enum gate_message_type type;
    int sender_rank;
    int protocol_version; /* 0 from a release that had none */
    union {
        struct gate_join join;
        struct gate_start start;
        char *failure_text; /* names the node, and becomes the summary of the report */
        struct gate_pending pending;
        struct gate_verdict verdict;
    };
};

extern const struct schema gate_message_schema;

/* Parses `text`, a message within a job of `node_count` nodes, into `message`, which the caller
 * frees. Fails with code EPROTONOSUPPORT if it is of another protocol version and is no verdict;
 * then only `message->sender_rank` is set, and is a valid rank. After any other failure, such as an
 * unknown type or a missing field, `message` is zeroed. */
[[nodiscard]] bool parse_gate_message(const struct bytes *text, int node_count,
                                      struct gate_message *message, struct error *error);

/* Frees a parsed `message`, and zeroes it. */
void gate_message_free(struct gate_message *message);

/* From a gate to its PMIx server. */
enum server_request_type {
    SERVER_REQUEST_REGISTER,  /* register the job and its one local client, the runner */
    SERVER_REQUEST_END_FENCE, /* complete the runner's fence; the payload is the data it receives */
};

struct server_request {
    enum server_request_type type;
    /* These three are in SERVER_REQUEST_REGISTER only. */
    char *pmix_namespace;
    int rank, rank_count;
};

extern const struct schema server_request_schema;

/* Frees a received `request`, and zeroes it. */
void server_request_free(struct server_request *request);

/* From a PMIx server to its gate. */
enum server_event_type {
    SERVER_EVENT_READY,     /* the runner may connect */
    SERVER_EVENT_GATHER,    /* the runner has entered a gather; the payload is its data */
    SERVER_EVENT_BROADCAST, /* the same for a broadcast */
};

struct server_event {
    enum server_event_type type;
    struct strings client_environment; /* in SERVER_EVENT_READY: NAME=VALUE, for the runner */
};

extern const struct schema server_event_schema;

/* Frees a received `event`, and zeroes it. */
void server_event_free(struct server_event *event);
