/* The relay is the gate's event loop during a check. It joins the job's gates (relay_startup.c),
 * carries the runners' PMIx fences between them (relay_fence.c), and detects nodes that stop
 * responding (relay_liveness.c). runner/protocol/gate_messages.h has the messages.
 *
 * Each function blocks until its part is over, or at most until its deadline in the job context.
 * It starts and kills `children` as needed, and delays the tests while another check precedes this
 * one in `queue`. An error is never a node's fault: its message becomes the summary of the verdict
 * "unknown". */
#pragma once

#include "policy/report/report.h"
#include "runner/protocol/check_parameters.h"
#include "spank/gate/check_queue.h"
#include "spank/gate/child_processes.h"
#include "spank/gate/transport.h"
#include "spank/gate/verdict_message.h"

/* The leader's first part: waits until all gates have joined. `*has_cached_pass` is this node's on
 * entry; on return it is true only if all have joined and it is true on every node. */
[[nodiscard]] bool relay_wait_for_joins(const struct gate_transport *transport,
                                        struct child_processes *children, struct check_queue *queue,
                                        bool *has_cached_pass, struct error *error);

/* The leader's second part: runs the check with `parameters`, which it only reads. On success
 * overwrites `report` with the runner's, which the caller frees. */
[[nodiscard]] bool relay_run_leader(const struct gate_transport *transport,
                                    struct child_processes *children, struct check_queue *queue,
                                    struct check_parameters *parameters, struct report *report,
                                    struct error *error);

/* A follower's whole part: joins with `has_cached_pass`, relays, and waits for the leader's
 * verdict. If `startup_error` is not null, sends it to the leader instead of joining. On success
 * overwrites `verdict`, which the caller frees. Fails only if no verdict arrives. */
[[nodiscard]] bool relay_run_follower(const struct gate_transport *transport,
                                      struct child_processes *children, struct check_queue *queue,
                                      bool has_cached_pass, const struct error *startup_error,
                                      struct node_verdict *verdict, struct error *error);
