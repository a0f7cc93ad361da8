/* The rules that decide whether a job starts after its check. */
#pragma once

#include "policy/config/settings.h"
#include "policy/report/report.h"

enum {
    MAX_REQUEUE_COUNT = 5,
    /* A requeue is ineffective if it removes no faulty node from the job's next attempt. */
    MAX_INEFFECTIVE_REQUEUE_COUNT = 2,
};

/* How often nccl-check has requeued a job. */
struct requeue_counts {
    int total, ineffective;
};

/* A node is flagged if it is faulty or a suspect, and removed if it is out of service or
 * quarantined. */
struct response_inputs {
    enum verdict_kind verdict;
    enum fault_domain fault_domain;
    bool has_hard_failure, has_wrong_data, missed_user_threshold;
    bool is_due_to_contention; /* another job's traffic can explain the whole failure */
    enum action_mode action_mode;
    bool is_check_requested; /* by an option of the job */
    enum on_fail on_fail;
    bool is_batch, may_requeue, is_heterogeneous;
    bool has_removed_node;      /* among the flagged ones */
    bool requires_removed_node; /* in its ReqNodeList */
    bool has_unflagged_node;
    bool has_enough_spares;   /* it can release all flagged nodes, and start on the others */
    bool can_exclude_any;     /* of the flagged nodes that are still in service */
    bool avoids_faulty_nodes; /* its next attempt cannot be allocated any faulty node */
    struct requeue_counts requeues;
};

struct job_decision {
    enum job_response response;
    bool is_ineffective; /* it counts towards MAX_INEFFECTIVE_REQUEUE_COUNT */
    const char *note;    /* text for the job's owner, or null */
};

/* Returns counts for a job whose own are lost or stale. Each requeue adds one to Slurm's
 * `restart_count`, so these reach the limits within as many consecutive requeues as the job's own
 * would. */
struct requeue_counts estimate_requeue_counts(int restart_count);

/* Returns what happens to a job with `inputs`. Its note is static. */
struct job_decision decide_job_response(const struct response_inputs *inputs);
