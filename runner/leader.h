/* The leader's state. It translates the planner's rounds into requests, and the nodes' responses
 * into trials. It does no I/O. Every `responses` parameter has one item for each node, by rank. */
#pragma once

#include "runner/protocol/round_messages.h"
#include "runner/protocol/runner_messages.h"

struct leader {
    struct check check;
    double start_time; /* of the check; a clock_now() value */
    /* By node and then by local GPU index: the communicator_id of struct gpu_inventory, or "". */
    struct strings *communicator_ids;
};

/* Initializes `leader` for a check with `parameters` that started at `start_time`, a clock_now()
 * value, and records `responses` as the round of STAGE_START. The caller frees `leader`. */
void leader_init(struct leader *leader, const struct check_parameters *parameters,
                 const struct round_response *responses, double start_time);

/* Frees all that `leader` owns. */
void leader_free(struct leader *leader);

/* Plans the next round, adds it to the check, and overwrites `request`, which the caller frees.
 * Returns false, and leaves `request` unchanged, if the check is complete. */
bool leader_plan_round(struct leader *leader, struct round_request *request);

/* Records `responses` as the inventory and the trials of the last planned round. A trial for which
 * a result is missing or incomplete is inconclusive. */
void leader_record_responses(struct leader *leader, const struct round_response *responses);

/* A sweep runs instead of the planner's rounds. The caller frees each of these three results. */

/* Returns the GPUs of the nodes of `leader`, and whether the first start succeeded on all. */
struct sweep_header leader_create_sweep_header(const struct leader *leader);

/* Returns the request that runs `step` on all GPUs of the nodes of `leader`. */
struct round_request leader_create_sweep_request(const struct leader *leader,
                                                 const struct sweep_step *step);

/* Merges the `responses` to that request. The result is inconclusive if one is incomplete. */
struct sweep_result leader_merge_sweep_responses(const struct leader *leader,
                                                 const struct round_response *responses);
