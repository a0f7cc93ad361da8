/* Degraded intervals: runs of checks in which a node was flagged or measured well below its
 * baseline. The JSON calls them "dips"; docs/show.md describes its keys. */
#pragma once

#include "cli/history/time_series.h"

struct degraded_measurement {
    struct measurement measurement;
    double expected_value; /* from get_series_expected_value() */
    double shortfall;      /* as a fraction of `expected_value` */
};

/* Times are seconds since the epoch. */
struct degraded_interval {
    int64_t start_time;
    int64_t end_time; /* of the first healthy check after it; 0 if it is ongoing */
    int check_count;
    uint32_t job_id; /* of the last check that flagged the node, or else of the first check */
    enum flag_status flag_status;       /* of that check */
    enum stage failed_stage;            /* of that check, or UNKNOWN_STAGE */
    int failed_gpu_index;               /* of that check, or NO_INDEX */
    char *cause_id;                     /* of that check; null if the node was not flagged */
    bool has_shared_regression;         /* in any of its checks, the peers were slower too */
    struct degraded_measurement *worst; /* null if no per-node measurement was low */
};

/* Oldest first. A zeroed list is empty. */
struct degraded_interval_list {
    struct degraded_interval *items;
    int count;
};

/* Describes struct degraded_interval_list as an object with the key "dips", to be flattened. */
extern const struct schema degraded_interval_list_schema;

/* Returns true if the check at `entry_index` of the history of `series_list` flagged the node, or
 * has a per-node measurement of at least SEVERITY_MAJOR. */
bool is_check_degraded(const struct time_series_list *series_list, int entry_index);

/* Returns the degraded intervals in the history of `series_list`. The caller frees the list. */
struct degraded_interval_list find_degraded_intervals(const struct time_series_list *series_list);

/* Returns true if the last of `intervals` has not ended. */
bool has_ongoing_interval(const struct degraded_interval_list *intervals);

/* Frees the items of `intervals`, and leaves it empty. */
void degraded_interval_list_free(struct degraded_interval_list *intervals);

/* The headings of the cells that add_interval_cells() adds, for table_create(). */
#define INTERVAL_COLUMNS "From|Until|>Checks|Worst test|>Result|Unit|>Baseline|>Loss|Flagged|>Job"

/* The position of "Unit" among them. */
enum { INTERVAL_UNIT_COLUMN = 5 };

/* Appends the cells of `interval` to `table`. */
void add_interval_cells(struct table *table, const struct degraded_interval *interval);

/* Returns "faulty (regression)" for `status` and `cause_id`, which may be null, or "" for
 * FLAG_STATUS_NONE. The caller frees it. */
char *format_flag_status(enum flag_status status, const char *cause_id);
