/* The stages of a check, as rows of a descriptor table. Each round belongs to one stage. */
#pragma once

#include "policy/model/symptom.h"

/* What one trial measures, and therefore what its result is attributed to. */
enum scope {
    SCOPE_GPU,   /* one GPU alone: a node has one trial for each of its GPUs */
    SCOPE_NODE,  /* all GPUs of one node in one communicator */
    SCOPE_RAIL,  /* GPU i of one node with GPU i of another: a pair has one trial for each rail */
    SCOPE_GROUP, /* all GPUs of several nodes in one communicator */
};

/* In the order in which the planner runs them. */
enum stage {
    STAGE_START,     /* each node starts its workers and collects its inventory */
    STAGE_GPU,       /* each GPU alone; like any stage, it is skipped if no test belongs to it */
    STAGE_NODE,      /* the GPUs of each node with each other */
    STAGE_RAIL,      /* pairs of nodes, rail by rail */
    STAGE_ALL_RAILS, /* pairs of nodes, with all their rails at the same time */
    STAGE_NVLINK,    /* pairs of nodes in one multi-node NVLink clique, GPU by GPU */
    STAGE_WORLD,     /* the whole allocation */
    STAGE_BLOCKS,    /* the tests that limit their group size, if the allocation exceeds it */
    STAGE_PAIRS,     /* a collective that had a hard failure, again in pairs of whole nodes */
    STAGE_BISECTION, /* the same if no pair failed, in successively halved groups */
    STAGE_COUNT,
};

/* How the trials of a stage are evaluated. */
enum stage_evaluation {
    EVALUATION_START,     /* by whether the workers of each node started */
    EVALUATION_PER_NODE,  /* each node gets a status from the trials that it was in */
    EVALUATION_PER_GROUP, /* each group must pass once */
    EVALUATION_NONE,      /* they only narrow down the group in which a collective fails */
};

/* What carries a stage's traffic between two nodes of one multi-node NVLink clique. */
enum stage_link {
    LINK_NONE,      /* the stage has no traffic between nodes */
    LINK_NETWORK,   /* their NICs: the workers run with NCCL_MNNVL_ENABLE=0 */
    LINK_NVLINK,    /* NVLink; both nodes of a pair must be in one clique */
    LINK_AUTOMATIC, /* whatever NCCL chooses, as in a job */
};

struct stage_descriptor {
    const char *name; /* in reports and messages */
    enum scope scope;
    /* The number of nodes in each group: 1, 2, or 0 if the planner chooses it. */
    int group_node_count;
    int min_gpu_count; /* a node on which the job has fewer GPUs takes no part; 0 is any */
    enum stage_evaluation evaluation;
    /* With EVALUATION_PER_NODE: the least fraction by which a result must be below that of the
     * passing peers to be outside their normal variation. */
    double min_peer_margin;
    enum symptom location_symptom; /* says where a failure in this stage occurred */
    /* The stage repeats the test of a failed collective to isolate the fault. It has no tests of
     * its own, and neither thresholds nor the results of peers apply to it. */
    bool is_fault_search;
    /* With SCOPE_RAIL: all trials of a pair measure at the same time, and not one after another. */
    bool is_concurrent;
    /* The stage adds to `rail`. It is skipped once a node is flagged, and a node that has no
     * peer for it is healthy without it. */
    bool is_supplementary;
    enum stage_link link;
};

/* Indexed by enum stage. The row at STAGE_COUNT has a null name. */
extern const struct stage_descriptor stage_descriptors[STAGE_COUNT + 1];

/* Describes an `enum stage` member in a schema (common/schema.h); it is written as its name. */
#define STAGE_FIELD(key, member, ...)                                                              \
    ENUM_FIELD(key, member, &stage_descriptors[0].name,                                            \
               .name_stride = sizeof(struct stage_descriptor), __VA_ARGS__)

/* Returns the descriptor of `stage`, which must be below STAGE_COUNT. */
static inline const struct stage_descriptor *get_stage(enum stage stage)
{
    return &stage_descriptors[stage];
}

/* Returns true if `scope` has a separate trial, result and baseline for each GPU of a node. A
 * trial's `rail_index` is then the index of that GPU among the job's GPUs on the node. */
static inline bool is_per_gpu_scope(enum scope scope)
{
    return scope == SCOPE_GPU || scope == SCOPE_RAIL;
}

/* Returns true if the results of `scope` describe individual nodes, whatever the job's size. Only
 * those are compared with peers and baselines. */
static inline bool is_per_node_scope(enum scope scope)
{
    return scope != SCOPE_GROUP;
}
