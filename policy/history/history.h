/* A node's history: its past checks and its baselines. docs/history.md has the rules, and
 * history_file.h describes the file. Values are in the unit of their test's metric, and times are
 * seconds since the epoch. Each struct owns all that it points to. */
#pragma once

#include "common/schema.h"
#include "policy/report/verdict.h"

enum { HISTORY_FORMAT = 1 };

/* In place of the stage that flagged a node, in an entry that does not name it. */
static constexpr enum stage UNKNOWN_STAGE = STAGE_COUNT;

/* How a check flagged a node. */
enum flag_status { FLAG_STATUS_NONE, FLAG_STATUS_FAULTY, FLAG_STATUS_SUSPECT };

/* The JSON values, indexed by enum flag_status. Ends with null. */
extern const char *const flag_status_names[];

/* The identities of a node's GPUs. */
struct gpu_id_list {
    struct gpu_id {
        int slurm_index;
        char *uuid; /* null if it is unknown */
    } *items;
    int count;
};

/* What makes measurements comparable. */
struct measurement_key {
    enum test test;
    uint64_t bytes;
    int slurm_gpu_index; /* NO_INDEX unless the test has a result for each GPU */
    int node_count;      /* the size of the group; 0 unless the test has SCOPE_GROUP */
};

/* A node's best result for one key in one check. It owns no memory. */
struct measurement {
    struct measurement_key key;
    double value;
    double threshold;   /* 0 if none applied */
    double peer_median; /* among nodes of the same hardware type in that check, or 0 */
    double baseline;    /* as it was before that check, or 0 */
};

/* One check of one node. */
struct history_entry {
    int64_t time;
    uint32_t job_id;
    enum verdict_kind verdict; /* of the whole check */
    char *environment_digest;  /* as in struct report_header; may be null */
    double tolerance;
    char *cause_id; /* null unless the node was flagged */
    enum flag_status flag_status;
    /* These five are as in struct flagged_entry, and apply only if the node was flagged. */
    enum stage failed_stage;
    int failed_gpu_index; /* Slurm's, or NO_INDEX */
    bool is_only_slow;
    struct strings reference_peers;
    char *failed_nic_name;
    struct strings passed_stages; /* their names, as a later release may have more */
    bool is_retest_job;
    /* These seven are as in struct inventory_entry. */
    bool has_failed_start, is_healthy, is_shared, is_contended, has_shared_regression;
    char *nccl_version, *driver_version;
    struct gpu_id_list gpus; /* those that the job had */
    /* At each test's largest size, and at the sizes that have a threshold. */
    struct measurement *measurements;
    int measurement_count;
    struct prior_nic *nics; /* for the health record; a file does not store them in the entry */
    int nic_count;
};

struct value_list {
    double *items;
    int count;
};

/* The baseline of one key under one Env, and the state that baseline_update.c needs to update it. A
 * value or time of 0 is none. */
struct baseline_series {
    struct measurement_key key;
    char *environment_digest;
    char *versions;            /* "NCCL/DRIVER" */
    int64_t time;              /* of its latest measurement */
    double baseline;           /* 0 until enough checks have passed */
    struct value_list samples; /* the batch that is being collected */
    bool has_complete_batch;   /* a batch has been completed, so the baseline can only rise */
    int64_t last_met_time;     /* when a measurement last came close to the baseline */
    /* The latest measurements, if all are significantly below the baseline but match the peers. */
    struct value_list low_values;
    int64_t below_since_time;       /* when the second of those was measured */
    double previous_baseline;       /* the baseline before the low values replaced it */
    bool is_regression_unconfirmed; /* no peer has shared that regression, so it may be this node's
                                     */
    int64_t shared_change_time;     /* when a regression started that peers have confirmed */
};

/* The checks that have flagged the node in one stage, and that no later pass has resolved. */
struct unresolved_flag {
    struct prior_failure failure;
    enum flag_status flag_status; /* of the latest of them */
    char *cause_id;               /* likewise */
    int *slurm_gpu_indexes;       /* the GPUs that a check must have to resolve the flag */
    int gpu_count;
    bool is_nic_defect; /* a comparison of the NICs' states and links raised it */
};

struct nic_record {
    struct prior_nic nic;
    int64_t degraded_since_time; /* since when checks have accepted lower values, or 0 */
};

/* What all checks of a node add up to. It outlasts the entries, which a file drops as it grows. */
struct health_record {
    bool is_complete; /* false in a file of a release that kept no record */
    int failed_start_count;
    struct unresolved_flag *flags;
    int flag_count;
    struct prior_best *best_values;
    int best_value_count;
    struct nic_record *nics;
    int nic_count;
};

/* A zeroed history is empty. */
struct history {
    char *node_name;
    struct gpu_id_list gpus; /* the hardware that `series` applies to */
    struct baseline_series *series;
    int series_count;
    struct health_record health;
    struct history_entry *entries; /* oldest first */
    int entry_count;
    /* The decoder's error for the first invalid item that a parser has omitted, or null. It is not
     * in history_schema, so only history_free() frees it. */
    char *skipped_item_error;
};

struct timed_measurement {
    struct measurement measurement;
    int64_t time; /* of its entry */
};

struct timed_measurement_list {
    struct timed_measurement *items;
    int count;
};

/* Each describes the struct of its name. Flatten one into another with a null key. */
extern const struct schema history_schema;
extern const struct schema history_entry_schema;
extern const struct schema baseline_series_schema;
extern const struct schema unresolved_flag_schema;
extern const struct schema health_record_schema;
extern const struct schema measurement_schema;
extern const struct schema timed_measurement_schema;

/* Converts a struct gpu_id_list to a JSON object that maps Slurm's indexes to UUIDs. */
extern const struct field_codec gpu_id_list_codec;

/* Frees all that `history` owns, and zeroes it. */
void history_free(struct history *history);

/* Frees all that `entry` owns, and zeroes it. */
void history_entry_free(struct history_entry *entry);

/* Returns the newest entry of `history`, or null if it has none. */
const struct history_entry *get_last_history_entry(const struct history *history);

/* Returns true if the check of `entry` has passed `stage`. For UNKNOWN_STAGE, or an entry that
 * lists no stages, it returns whether the node was healthy. */
bool has_entry_passed_stage(const struct history_entry *entry, enum stage stage);

/* Returns, for each test and GPU, the measurements of the newest entry of `history` that has any,
 * newest first. A size or group size that is no longer tested therefore drops out. The caller frees
 * the list. */
struct timed_measurement_list collect_latest_measurements(const struct history *history);

/* Frees the items of `list`, and leaves it empty. */
void timed_measurement_list_free(struct timed_measurement_list *list);

/* Returns true if all members of `first` and `second` are equal. */
bool measurement_key_equals(const struct measurement_key *first,
                            const struct measurement_key *second);

/* Returns the series of `history` for `key` and `environment_digest`, or null if it has none. A
 * null `environment_digest` counts as "". It drops const as strchr() does. */
struct baseline_series *find_baseline_series(const struct history *history,
                                             const struct measurement_key *key,
                                             const char *environment_digest);

/* Returns the `versions` of a series for `nccl_version` and `driver_version`, each of which may be
 * null. The caller frees the text. */
NEVER_NULL char *format_series_versions(const char *nccl_version, const char *driver_version);

/* Returns true if `nccl_version` or `driver_version` differs from its part of `series_versions`. A
 * version that is null or empty, on either side, differs from none. */
bool have_versions_changed(const char *series_versions, const char *nccl_version,
                           const char *driver_version);

/* Returns the item of `gpus` with `slurm_index`, or null. */
const struct gpu_id *gpu_id_list_find(const struct gpu_id_list *gpus, int slurm_index);

/* Returns true if `first` and `second` have the same indexes, in any order, and the same UUID
 * wherever both know it. */
bool gpu_id_list_matches(const struct gpu_id_list *first, const struct gpu_id_list *second);

/* Appends a GPU with `slurm_index` and a copy of `uuid`, which may be null, to `gpus`. */
void gpu_id_list_add(struct gpu_id_list *gpus, int slurm_index, const char *uuid);

/* Returns a deep copy of `gpus`. The caller frees it. */
struct gpu_id_list gpu_id_list_copy(const struct gpu_id_list *gpus);

/* Frees the items of `gpus`, and leaves it empty. */
void gpu_id_list_free(struct gpu_id_list *gpus);
