/* What the decisions in this directory know of the job and the cluster, as plain data. An executor
 * owns the snapshot. Reading the cluster is costly, so a part is empty until the executor has run
 * the ACTION_LOAD_* that the part's comment names. Times are seconds since the epoch. */
#pragma once

#include "policy/action/drain_record.h"
#include "policy/action/job_comment.h"
#include "policy/action/retest.h"
#include "policy/config/settings.h"
#include "policy/model/topology.h"

/* What the gate knows of the checked job without an RPC. It owns none of its pointers. */
struct job_request {
    uint32_t id;
    int restart_count;
    const struct strings *nodes; /* in the order of the report's inventory */
    const struct settings *settings;
    const char *directives_digest;     /* of the partition's directives */
    const struct retest_state *retest; /* before this job; null unless it is a retest job */
    bool is_probe;                     /* a job of calibrate, doctor, scan or recheck */
    bool is_measure_only;              /* its result must not affect any node */
    bool is_epilog;
    bool is_check_requested;       /* by an option of the job */
    enum on_fail on_fail;          /* --nccl-check-on-fail */
    int spare_count;               /* --nccl-check-spares */
    bool has_block_topology;       /* its nodes must be in one block */
    double timeout_seconds;        /* Timeout, which also spaces the jobs of a retest */
    int retest_time_limit_seconds; /* the time limit of a retest job */
};

enum attempt_state {
    ATTEMPT_UNKNOWN,  /* slurmctld has never answered, and the job record is zeroed */
    ATTEMPT_RUNNING,  /* the checked attempt holds its nodes */
    ATTEMPT_REQUEUED, /* the job has a later attempt */
    ATTEMPT_ENDED,
};

/* slurmctld's record of the checked job. */
struct job_snapshot {
    enum attempt_state attempt_state;
    bool is_batch, may_requeue, is_heterogeneous, has_step_manager;
    bool is_contiguous, has_feature_constraint;
    bool has_preemption_guard; /* its reservation is the guard of one of nccl-check's own jobs */
    time_t start_time, end_time;
    int time_limit_minutes; /* NO_TIME_LIMIT if it has none */
    char *batch_host;       /* may be null */
    char *reservation_name; /* may be null */
    struct strings required_nodes, excluded_nodes;
    bool has_comment; /* `comment` is nccl-check's part of its AdminComment */
    struct job_comment comment;
};

enum { NO_TIME_LIMIT = -1 };

/* One node. Its strings belong to the executor, and none is null. */
struct node_snapshot {
    const char *name;
    const char *reason; /* Slurm's Reason, or "" */
    const char *features;
    int gres_type;        /* equal for nodes with the same GPUs */
    bool is_in_partition; /* of the checked job */
    bool is_in_service;   /* neither down nor drained; it may be reserved */
    bool is_drained_by_nccl_check;
    bool is_responsive; /* and not powered down or being rebooted */
    bool has_all_gpus;  /* Slurm has drained none of its GPUs */
    bool is_idle;
    bool is_reserved_by_site;
    time_t quarantine_end_time; /* 0 if it is not quarantined */
    int cpu_count;
    uint64_t memory_megabytes, tmp_disk_megabytes;
    /* Both are unknown until ACTION_LOAD_TOPOLOGY. */
    struct node_topology topology; /* according to Slurm */
    /* As the node has published it. It may be out of date, so it is no evidence for a drain. */
    struct node_topology discovered_topology;
};

/* An active reservation. */
struct reservation_snapshot {
    char *name;
    bool is_owned_by_site; /* and not by nccl-check */
    struct strings nodes;
};

enum other_job_state { OTHER_JOB_RUNNING, OTHER_JOB_SUSPENDED, OTHER_JOB_ENDED };

/* A job other than the checked one that has, or recently had, nodes. */
struct other_job {
    enum other_job_state state;
    time_t end_time; /* the latest possible one, if it has not ended */
    struct strings nodes;
};

struct cluster_snapshot {
    struct job_request request;

    /* The executor updates these three after each action. */
    double now;
    double elapsed_seconds;          /* since the start of the check */
    bool is_action_deadline_reached; /* the remaining time suffices only for the job's response */

    /* Filled before the first decision, and again by ACTION_LOAD_JOB. */
    struct job_snapshot job;

    /* ACTION_LOAD_NODES. A failed load leaves them as they were. */
    struct node_snapshot *nodes; /* all of the cluster, in Slurm's order */
    int node_count;
    struct reservation_snapshot *reservations;
    int reservation_count;
    bool can_partition_preempt; /* a retest job could preempt another job */

    /* ACTION_LOAD_OTHER_JOBS */
    struct other_job *other_jobs;
    int other_job_count;

    /* ACTION_LOAD_RETEST_JOBS: the suspects that have a pending or running retest job. */
    struct strings nodes_under_retest;

    /* ACTION_LOAD_DRAIN_RECORDS: one for each of the action's nodes, in their order. */
    struct drain_record *drain_records;
    int drain_record_count;

    /* ACTION_LOAD_BEST_VALUE: the highest in the histories that can be read, or 0. */
    double best_value;
};

/* Returns the node of `snapshot` that is called `node_name`, or null. */
const struct node_snapshot *snapshot_find_node(const struct cluster_snapshot *snapshot,
                                               const char *node_name);

/* Returns the indexes in `snapshot->nodes` of the partition's nodes that have the hardware type of
 * `node`, sorted by name with n2 before n10. Sets `*count`. The caller frees the array. */
int *snapshot_list_same_type_nodes(const struct cluster_snapshot *snapshot,
                                   const struct node_snapshot *node, int *count);

/* Returns the names of snapshot_list_same_type_nodes() for `node_name`; none if `snapshot` has no
 * such node. The caller frees the list. */
struct strings snapshot_list_same_type_names(const struct cluster_snapshot *snapshot,
                                             const char *node_name);

/* Frees the job record of `snapshot`, and leaves that part empty. */
void snapshot_clear_job(struct cluster_snapshot *snapshot);

/* Frees the nodes and reservations of `snapshot`, and leaves that part empty. */
void snapshot_clear_nodes(struct cluster_snapshot *snapshot);

/* Frees the other jobs of `snapshot`, and leaves that part empty. */
void snapshot_clear_other_jobs(struct cluster_snapshot *snapshot);

/* Frees the drain records of `snapshot`, and leaves that part empty. */
void snapshot_clear_drain_records(struct cluster_snapshot *snapshot);

/* Frees all parts of `snapshot`. */
void cluster_snapshot_free(struct cluster_snapshot *snapshot);
