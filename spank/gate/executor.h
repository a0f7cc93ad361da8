/* The state of the gate's executor, which runs the actions of policy/action/decide.h against Slurm.
 * It makes no decisions. finalize.c has the table that maps each action type to its function. */
#pragma once

#include "policy/action/action.h"
#include "policy/action/snapshot.h"
#include "runner/protocol/job_state.h"
#include "spank/client/retest_queue.h"
#include "spank/gate/controller_state.h"

struct executor {
    struct controller_state *controller;
    struct report *report;
    struct cluster_snapshot snapshot;
    struct node_table node_table; /* the snapshot's nodes point into it */
    struct retest_list retest_jobs;
    /* From StateDir, for the nodes of `published_nodes`; null until it is first needed. */
    struct node_topology *published_topologies;
    struct name_index published_nodes;
    bool has_other_jobs;      /* in the snapshot */
    char *remaining_nodes;    /* after a shrink, as in struct job_result; otherwise null */
    struct job_result result; /* as last published; its `output_text` is null before that */
};

/* Runs `action`, whose members action.h describes, and records its effect in `executor`. Returns
 * false and sets `error` if an RPC or a command fails. */
typedef bool action_handler(struct executor *executor, const struct action *action,
                            struct error *error);
