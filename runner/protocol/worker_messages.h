/* The messages between a runner and one of its workers.
 *
 * The runner sends a START request once, and then one TRIAL or SWEEP_STEP request for each round.
 * The worker answers each with any number of other messages and a final RESULT. `nccl-check doctor`
 * sends only LOAD, which is answered with PROGRESS on success and with RESULT on failure. */
#pragma once

#include "runner/protocol/inventory.h"
#include "runner/protocol/steps.h"
#include "runner/protocol/trial_result.h"

enum worker_request_type {
    WORKER_REQUEST_LOAD,       /* load the GPU libraries, and use no GPU */
    WORKER_REQUEST_START,      /* load them, open the GPU and collect the inventory */
    WORKER_REQUEST_TRIAL,      /* measure the steps of a round */
    WORKER_REQUEST_SWEEP_STEP, /* measure one size of a sweep */
    WORKER_REQUEST_RAIL_TOKEN, /* the answer to WORKER_MESSAGE_TOKEN_REQUEST */
};

/* A worker's part in a communicator. */
struct communicator_config {
    char *id; /* null for a test of one GPU alone, which has no communicator */
    /* If the worker has a communicator with this key, it reuses that, with the rank that it has
     * there, and `id` stays unused. */
    int key;
    int rank, rank_count;
    double connect_timeout; /* extra seconds for a call that may establish connections */
};

/* A tagged union: each group of members is valid only for the types that its comment names. */
struct worker_request {
    enum worker_request_type type;

    /* START */
    int device_index;     /* among the GPUs that are visible to the worker */
    int driver_gpu_index; /* among those that the driver has */
    bool collects_node_inventory;

    /* TRIAL, SWEEP_STEP */
    struct communicator_config communicator;

    /* TRIAL */
    struct step *steps;
    int step_count;
    uint32_t seed; /* of the data pattern; the same on all ranks */
    bool is_retest;
    /* The worker waits for the rail token before its first evaluated step or, if `is_concurrent`,
     * before each. */
    bool needs_rail_token;
    bool is_concurrent; /* as in struct stage_descriptor */

    /* SWEEP_STEP */
    struct sweep_step sweep_step;

    /* RAIL_TOKEN */
    double peer_delay_seconds; /* how much later the peer may get its node's token */
};

extern const struct schema worker_request_schema;

/* Frees all that `request` owns, and zeroes it. */
void worker_request_free(struct worker_request *request);

enum worker_message_type {
    WORKER_MESSAGE_PROGRESS,          /* restarts the progress timeout, as any message does */
    WORKER_MESSAGE_INVENTORY,         /* sent once, during the start */
    WORKER_MESSAGE_DEVICE_READY,      /* the GPU has run a kernel; only NCCL's warm-up remains */
    WORKER_MESSAGE_TOKEN_REQUEST,     /* the worker has connected, and waits for the rail token */
    WORKER_MESSAGE_STEP,              /* the next step of the trial is complete */
    WORKER_MESSAGE_SWEEP_MEASUREMENT, /* the sweep step is complete */
    WORKER_MESSAGE_RESULT,            /* the request has ended */
};

/* A tagged union like struct worker_request. */
struct worker_message {
    enum worker_message_type type;

    /* PROGRESS */
    double timeout_extension; /* seconds added to the progress timeout, until the next PROGRESS */

    /* INVENTORY, RESULT. They select the cause of a failure. */
    symptom_set symptoms;

    /* INVENTORY */
    struct node_inventory node_inventory;
    char *gpu_uuid; /* null if unknown */

    /* STEP */
    struct step_samples samples;
    int64_t wrong_value_count; /* over all samples */
    double setup_seconds;      /* as in struct trial, for this and all earlier steps */

    /* SWEEP_MEASUREMENT */
    struct sweep_measurement sweep_measurement;

    /* RESULT */
    enum outcome outcome;
    char *detail;            /* describes a failure, for display only; may be null */
    char *communicator_id;   /* as in struct gpu_inventory; null after a fatal error */
    int pcie_width;          /* lanes; 0 if unknown */
    int active_nvlink_count; /* 0 if unknown */
};

extern const struct schema worker_message_schema;

/* Frees all that `message` owns, and zeroes it. */
void worker_message_free(struct worker_message *message);
