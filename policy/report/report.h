/* The report of one check: its types, queries and JSON form. docs/reports.md describes the fields.
 * report_builder.h creates a report, report_update.h changes it, and report_text.h prints it. */
#pragma once

#include "common/schema.h"
#include "policy/report/verdict.h"

enum { REPORT_FORMAT = 1 };

/* The report of a job with at most this many nodes lists every trial, and the NICs of each node. */
enum { MAX_FULLY_LISTED_NODE_COUNT = 256 };

/* The subdirectory of StateDir that has the reports. */
#define REPORT_SUBDIRECTORY "reports"

/* What was done to the job. */
enum job_response {
    JOB_RESPONSE_NONE, /* not decided, or the check did not run before a job */
    JOB_RESPONSE_START,
    JOB_RESPONSE_REQUEUE,
    JOB_RESPONSE_CANCEL,
    JOB_RESPONSE_SHRINK, /* it starts without its spares */
    JOB_RESPONSE_HOLD,   /* only in reports of release 0.1.0 */
};

/* The JSON values, indexed by enum job_response. Ends with null. */
extern const char *const job_response_names[];

/* What was done to a flagged node. */
enum applied_action {
    APPLIED_ACTION_NONE,
    APPLIED_ACTION_DRAIN,
    APPLIED_ACTION_QUARANTINE, /* it is in a reservation until its retest jobs end */
    APPLIED_ACTION_RETEST,     /* it gets a retest job, but stays in service */
};

/* What was checked, and when. A member is 0 or null if the report's writer does not know it. */
struct report_header {
    uint32_t job_id;
    int restart_count;
    char *partition;
    char *nodelist; /* a Slurm hostlist expression */
    enum level level;
    bool is_retest_job;
    bool is_epilog;
    /* compute_digest() of the check's Env. Only the gate sets it, and without it the JSON has no
     * restart count, partition or retest flag. */
    char *environment_digest;
    /* In seconds since the epoch. Without it the JSON has no job id, level or duration. */
    int64_t end_time;
    double duration_seconds;
};

/* The text of a row of the table of causes, as of the release that wrote the report. */
struct cause_text {
    char *id, *description, *remediation;
};

/* A faulty node or a suspect. */
struct flagged_entry {
    char *node_name;
    /* That failed. STAGE_START also stands for the inventory. STAGE_COUNT in older reports. */
    enum stage stage;
    int slurm_gpu_index; /* NO_INDEX if the fault is not isolated to one GPU */
    char *nic_name;      /* null if it is not isolated to one NIC */
    struct cause_text cause;
    char *rule_id; /* the fault isolation rule that flagged it; null in older reports */
    char *reason;  /* the drain reason, short enough for sinfo */
    char *evidence;
    bool is_only_slow;              /* it had no hard failure */
    struct strings reference_peers; /* that it failed with, and that passed with others */
    struct strings failed_peers;    /* all that it failed with, `reference_peers` included */
    /* Set if it is only slow, and below a threshold. */
    struct missed_threshold threshold_miss;
    enum applied_action action;
    char *skip_reason; /* why no further action was taken, or null */
};

/* A cause that flags no node. */
struct finding_entry {
    struct cause_text cause;
    enum cause_owner owner;
    struct strings node_names;
    struct strings switch_names; /* empty unless it is about the uplinks of leaf switches */
    struct strings details; /* what each node has, such as "n2: mlx5_3 is down"; may be empty */
};

/* The result of one step of one trial. Values are in the unit of the test's metric. */
struct test_result {
    enum test test;
    struct strings node_names;
    uint64_t bytes;
    double value;     /* 0 unless `outcome` is OUTCOME_OK */
    double threshold; /* 0 if none applies */
    double baseline;  /* the lowest of its nodes', or 0 */
    int round_number; /* from 1; rounds that start workers do not count */
    /* In a test with a result for each GPU, the position of the GPU in its node's `gpus`, which is
     * also the index of its rail. In other tests, 0. */
    int rail_index;
    enum nccl_feature disabled_feature;
    enum outcome outcome;
    char *detail; /* describes an outcome other than OUTCOME_OK; otherwise null */
};

struct gpu_entry {
    int slurm_index;
    char *uuid, *nic_name; /* each is null if it is unknown */
    char *switch_name;     /* the leaf switch of its rail, or null if that is unknown */
};

/* A NIC, whether or not a rail used it. A number is 0 if it is unknown. */
struct nic_entry {
    char *name;
    char *pci_address;      /* null if it is unknown */
    double rate_gbps;       /* gigabits per second; 0 if the NIC is down */
    bool is_down;           /* no port is active */
    int pcie_width;         /* lanes */
    double pcie_speed_gtps; /* gigatransfers per second */
    char *switch_name;      /* null if it is unknown */
};

/* One of the job's nodes. Only `name` is never null. */
struct inventory_entry {
    char *name;
    bool is_healthy; /* it completed all of its own tests, and none failed */
    /* Most nodes are below their baselines, or its peers have regressed since it last met its own.
     */
    bool has_shared_regression;
    bool is_shared;        /* other jobs may have been using it */
    bool is_contended;     /* another job or its check was seen to use it */
    bool has_failed_start; /* its workers did not start, for any cause */
    /* Bit `1U << stage` for each stage that it passed: see has_passed_stage(). */
    unsigned passed_stages;
    int node_class; /* equal among nodes of the same hardware type */
    char *gpu_model, *nccl_version, *driver_version, *network;
    struct gpu_entry *gpus;
    int gpu_count;
    /* Read the NICs with report_get_nics(). In a large job, a node whose NICs equal those of the
     * node before it has no `nics`, and `has_previous_nics` instead. */
    struct nic_entry *nics;
    int nic_count;
    bool has_previous_nics;
    /* The failed starts and unresolved failures before this check, or null if there are none. It
     * has no `best_values` or `nics`. */
    struct prior_results *prior;
};

/* One round, which may be one that starts workers. */
struct timeline_entry {
    enum stage stage;
    double duration_seconds;
    /* The longest time that a trial took to create and connect its communicator; 0 if unknown. */
    double setup_seconds;
    struct init_timings *init_timings; /* null if NCCL logged none */
};

/* A report owns all that it points to. Its arrays grow only by PUSH(). */
struct report {
    struct report_header header;
    enum verdict_kind verdict;
    enum fault_domain fault_domain;
    char *rule_id; /* the rule that decided the verdict; null for a pass and in older reports */
    char *summary;
    bool has_hard_failure; /* a hang, an error or wrong data */
    bool is_below_user_threshold;
    bool is_job_refused; /* Slurm has refused or stalled a job that nccl-check submitted */
    double tolerance;    /* as a fraction */

    struct flagged_entry *faulty_nodes, *suspects;
    int faulty_node_count, suspect_count;
    struct finding_entry *findings;
    /* The thresholds that most nodes missed. They identify no faulty node. */
    struct missed_threshold *shared_misses;
    int finding_count, shared_miss_count;

    int round_count; /* without the rounds that start workers */
    struct test_result *results;
    struct inventory_entry *nodes; /* in the order of the job's nodes; empty if no check ran */
    int result_count, node_count;
    struct timeline_entry *timeline;
    int timeline_count;

    enum job_response response;
    char *earlier_summary; /* why the job's previous attempt was requeued, or null */
    struct strings notes;  /* further lines for the job's owner */
};

/* Each describes the struct of its name. Decoding a report of a later format fails with the code
 * ENOTSUP. */
extern const struct schema report_schema;
extern const struct schema flagged_entry_schema;
extern const struct schema report_header_schema;
extern const struct schema cause_text_schema;
extern const struct schema missed_threshold_schema;

/* Decodes the first JSON value in `text` into `report`, which the caller frees, and ignores any
 * text after it. Fails as schema_parse() does. */
[[nodiscard]] bool report_parse_prefix(const char *text, struct report *report,
                                       struct error *error);

/* Returns the content of a file that stores `report`. The caller frees it. */
NEVER_NULL char *format_report_file(const struct report *report);

/* Returns the path under `state_dir` of the report of the job `job_id` after `restart_count`
 * restarts. `epilog_node_name` is null for a check before the job. The caller frees the path. */
NEVER_NULL char *format_report_path(const char *state_dir, uint32_t job_id, int restart_count,
                                    const char *epilog_node_name);

/* Returns a deep copy of `report`. The caller frees it. */
struct report report_copy(const struct report *report);

/* Frees all that `report` owns, and zeroes it. */
void report_free(struct report *report);

/* The next five functions return pointers into `report`, and drop const as strchr() does. */

/* Returns the entry of `node_name` among the faulty nodes of `report`, or null. */
struct flagged_entry *report_find_faulty_node(const struct report *report, const char *node_name);

/* Returns the entry of `node_name` among the suspects of `report`, or null. */
struct flagged_entry *report_find_suspect(const struct report *report, const char *node_name);

/* Returns the entry of `node_name` in `report` if it is faulty or a suspect, or null. */
struct flagged_entry *report_find_flagged(const struct report *report, const char *node_name);

/* Returns the flagged node of `report` at `index`, which is below report_count_flagged(). The
 * faulty nodes come first. */
struct flagged_entry *report_get_flagged(const struct report *report, int index);

/* Returns the inventory entry of `node_name` in `report`, or null. */
struct inventory_entry *report_find_node(const struct report *report, const char *node_name);

/* Returns the NICs of `node`, an item of report->nodes, and sets `*nic_count`. `report` owns them.
 */
const struct nic_entry *report_get_nics(const struct report *report,
                                        const struct inventory_entry *node, int *nic_count);

/* Returns true if `node` took part in `stage` and met its limits on all of the job's GPUs. For
 * STAGE_START: its workers started, and its inventory has no fault. False in older reports. */
bool has_passed_stage(const struct inventory_entry *node, enum stage stage);

/* Returns the number of faulty nodes and suspects in `report`. */
int report_count_flagged(const struct report *report);

/* Returns true if `report` has a result with wrong data that involves a flagged node, or any such
 * result if no node is flagged. */
bool report_has_wrong_data(const struct report *report);

/* Returns true if `report` lists `node_name` as healthy. */
bool report_is_node_healthy(const struct report *report, const char *node_name);

/* Returns true if `result` measures normal performance: its step completed with a positive value,
 * and no feature was disabled. */
bool is_regular_result(const struct test_result *result);
