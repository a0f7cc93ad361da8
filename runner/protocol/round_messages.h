/* The messages between the leader and all runners, itself included. For each round the leader
 * broadcasts one round_request, and gathers one round_response from every runner. */
#pragma once

#include "runner/protocol/inventory.h"
#include "runner/protocol/steps.h"
#include "runner/protocol/trial_result.h"

/* One group of nodes in a round. */
struct group_request {
    int *node_indexes; /* in the order of their ranks in the communicator */
    int node_count;
    int *rank_counts;       /* for each of those nodes, its number of ranks in one communicator */
    int rank_counts_length; /* equals node_count */
    /* One for each rail in a stage of SCOPE_RAIL, none if the round needs no communicator, and
     * otherwise one. */
    struct strings communicator_ids;
    /* The index of the round that creates the group's communicators. If that is an earlier one, the
     * workers reuse them. */
    int communicator_key;
};

enum round_request_type {
    ROUND_RESTART_WORKERS, /* a repeated STAGE_START, which may resume an unfinished one */
    ROUND_TRIALS,
    ROUND_SWEEP_STEP,
    ROUND_END, /* in a job step, makes the runners exit; it has no response */
};

/* A tagged union: each group of members is valid only for the types that its comment names. */
struct round_request {
    enum round_request_type type;

    /* All but END */
    enum stage stage;
    struct group_request *groups;
    int group_count;
    double delay_seconds;     /* before the round starts */
    double progress_timeout;  /* as in struct round */
    double remaining_seconds; /* until the round is cut off, including the delay */

    /* RESTART_WORKERS */
    enum nccl_feature disabled_feature;
    bool uses_multi_node_nvlink;

    /* TRIALS; see struct worker_request */
    struct step *steps;
    int step_count;
    uint32_t seed;
    bool is_retest;
    double connect_timeout;

    /* SWEEP_STEP */
    struct sweep_step sweep_step;
};

extern const struct schema round_request_schema;

/* Frees all that `request` owns, and zeroes it. */
void round_request_free(struct round_request *request);

/* A node that is in no group of the round sets only `is_contended`. */
struct round_response {
    struct node_inventory node_inventory;
    char *network;              /* as in struct nccl_log, of the first worker; null if unknown */
    struct gpu_inventory *gpus; /* by local GPU index */
    int gpu_count;
    /* One for each GPU that took part if the stage has a per-GPU scope; otherwise one, merged over
     * the node's workers. */
    struct trial_result *results;
    int result_count;
    bool is_contended;                /* is_node_contended() at the end of the round */
    struct init_timings init_timings; /* the slowest that a worker logged in this round */
};

extern const struct schema round_response_schema;

/* Frees all that `response` owns, and zeroes it. */
void round_response_free(struct round_response *response);
