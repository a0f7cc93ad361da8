/* The actions that decide_actions() returns and an executor runs. */
#pragma once

#include "policy/action/drain_record.h"
#include "policy/action/job_comment.h"
#include "policy/action/retest.h"

/* Each comment names the members of struct action that the type uses. */
enum action_type {
    /* Reads, each of which replaces the part of struct cluster_snapshot that names it. */
    ACTION_LOAD_JOB,
    ACTION_LOAD_NODES,
    ACTION_LOAD_TOPOLOGY,   /* needs no RPC once it has succeeded */
    ACTION_LOAD_OTHER_JOBS, /* likewise */
    ACTION_LOAD_RETEST_JOBS,
    ACTION_LOAD_DRAIN_RECORDS, /* of `nodes`; a record that is missing or damaged is empty */
    ACTION_LOAD_BEST_VALUE,    /* of `nodes`, for the test and size of `threshold_miss` */

    /* Changes to the node `node_name`. */
    ACTION_DRAIN_NODE, /* with the Reason `text` */
    ACTION_UNDRAIN_NODE,
    ACTION_QUARANTINE_NODE, /* reserves it until `end_time` */
    /* Ends its quarantine, if any. If that ends a retest, `text` and `fault_domain` say why. */
    ACTION_RELEASE_NODE,
    ACTION_SAVE_DRAIN_RECORD, /* `drain_record` */
    ACTION_QUEUE_DRAIN_HOOK,  /* runs OnDrain last of all, with the cause id `text` */
    ACTION_BACK_OFF,          /* sleeps for up to `max_delay_seconds`; has no node */

    /* Retest jobs of the suspect `node_name`. */
    /* Submits one with `retest_state` on `nodes`, to run between `begin_time` and `end_time`. It
     * has the lowest priority if `is_background`, and otherwise the highest. Unless
     * `alternative_peers` is empty, any two of them replace the peers in `nodes`. */
    ACTION_SUBMIT_RETEST_JOB,
    ACTION_VERIFY_RETEST_JOB, /* fails, with the reason, if the queued one cannot run */
    ACTION_CANCEL_RETEST_JOBS,

    /* The checked job. */
    /* Writes and prints the report with `response` and `notes`, and writes `job_comment` unless it
     * is null. `nodes` are flagged nodes to warn the job's owner of. */
    ACTION_PUBLISH_RESPONSE,
    /* Likewise for an attempt that others have ended, with `response` and `notes` only. */
    ACTION_PUBLISH_ENDED_ATTEMPT,
    ACTION_PUBLISH_EPILOG_REPORT,
    ACTION_SHRINK_JOB, /* to `nodes` */
    ACTION_REQUEUE_JOB,
    ACTION_CANCEL_JOB,
    /* Lets a requeued job restart soon, with `nodes` as its ExcNodeList unless that is empty. */
    ACTION_PREPARE_NEXT_ATTEMPT,
    ACTION_REFRESH_RETEST_DEPENDENCIES, /* of the retest jobs that wait for a requeued job */
    ACTION_SET_TIME_LIMIT,              /* to `time_limit_minutes` */
    ACTION_END_PREEMPTION_GUARD,        /* the reservation in which this retest job runs */

    /* Changes to the report, for apply_report_action(). */
    ACTION_RECORD_APPLIED_ACTION,  /* `applied_action` and the skip reason `text` of `node_name` */
    ACTION_RECORD_NOTE,            /* `text` */
    ACTION_RECORD_JOB_REFUSAL,     /* Slurm has refused a retest job */
    ACTION_RECORD_EARLIER_SUMMARY, /* `text` */
    ACTION_DEMOTE_FAULTY_NODE,     /* makes `node_name` a suspect */
    /* Makes `node_name` faulty, with `nodes` as its reference peers, and `may_be_uplink_fault`. */
    ACTION_PROMOTE_SUSPECT,
    /* Removes the suspects `nodes`. If no flagged node remains, `fault_domain` is the report's. */
    ACTION_CLEAR_SUSPECTS,
    ACTION_RECORD_SLOW_UPLINK, /* a finding that names the switches of `node_name` */
    ACTION_RECORD_CONTENTION,  /* another job may have caused the slowness of `node_name` */

    ACTION_TYPE_COUNT,
};

/* An action owns all that it points to. Members that its type does not use are zero. */
struct action {
    enum action_type type;
    bool is_best_effort; /* no decision depends on its result, so the executor logs a failure */
    bool is_background;
    char *node_name;
    char *text;
    struct strings nodes, alternative_peers;
    double begin_time; /* in seconds since the epoch */
    time_t end_time;   /* likewise */
    double max_delay_seconds;
    int time_limit_minutes;
    enum fault_domain fault_domain;
    bool may_be_uplink_fault; /* see struct retest_plan */
    enum applied_action applied_action;
    enum job_response response;
    struct strings notes;
    struct missed_threshold threshold_miss;
    struct drain_record drain_record;
    struct retest_state retest_state;
    struct job_comment *job_comment;
};

struct action_list {
    struct action *items;
    int count;
};

/* Appends an action of `type` to `list`, with a copy of `node_name`, which may be null. Returns it
 * for the caller to complete; the pointer is valid until the next append. */
struct action *add_action(struct action_list *list, enum action_type type, const char *node_name);

/* Like add_action(), but sets `is_best_effort`. */
struct action *add_best_effort_action(struct action_list *list, enum action_type type,
                                      const char *node_name);

/* Appends an ACTION_RECORD_APPLIED_ACTION for `node_name` to `list`, with `applied_action` and a
 * copy of `skip_reason`, which may be null. */
void add_applied_action_record(struct action_list *list, const char *node_name,
                               enum applied_action applied_action, const char *skip_reason);

/* Appends to `list` an ACTION_CLEAR_SUSPECTS of all suspects of `report`, with `fault_domain`. */
void add_suspect_clearance(struct action_list *list, const struct report *report,
                           enum fault_domain fault_domain);

/* Frees the actions of `list`, and leaves it empty. */
void action_list_free(struct action_list *list);

/* Makes in `report` the change that `action` describes. Does nothing if `action` is of a type that
 * does not change the report. */
void apply_report_action(struct report *report, const struct action *action);
