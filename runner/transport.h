/* The operations by which the runners of a check exchange data. Each node has one runner, and rank
 * 0 is the leader. All runners must take part in the gathers and broadcasts in the same order. */
#pragma once

#include "common/framing.h"
#include "runner/protocol/version.h"

/* After a failure of any operation, the transport is unusable. */
struct runner_transport {
    /* Connects to the other runners, and sets `*rank`. `variables` are NAME=VALUE settings that
     * locate the server. A gather or broadcast that takes over `timeout_seconds` kills the process
     * with SIGALRM; 0 is no limit. */
    bool (*open)(const struct strings *variables, unsigned timeout_seconds, int *rank,
                 struct error *error);

    /* Disconnects. */
    void (*close)(void);

    /* Contributes `text` to a gather at the leader. */
    bool (*gather)(const char *text, struct error *error);

    /* On the leader, until its next gather or broadcast: appends to `data` what `rank` has
     * contributed to the last gather. */
    bool (*get_gathered)(int rank, struct bytes *data, struct error *error);

    /* On the leader: sends `text` to all other runners. */
    bool (*send_broadcast)(const char *text, struct error *error);

    /* On the others: waits for the leader's broadcast, and appends it to `data`. */
    bool (*receive_broadcast)(struct bytes *data, struct error *error);
};

/* Uses PMIx fences, with the server of nccl-check-pmix or of `srun --mpi=pmix`. */
extern const struct runner_transport pmix_transport;
