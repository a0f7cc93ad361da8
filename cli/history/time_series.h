/* A node's history, regrouped from a list of checks into one time series for each measurement key.
 */
#pragma once

#include "cli/render/table.h"
#include "policy/history/history.h"

struct time_series {
    struct measurement_key key;
    double median;
    /* Indexed like the entries of the history; null where that check has no measurement. At least
     * one is not null. */
    const struct measurement **measurements;
};

struct time_series_list {
    const struct history *history;
    struct time_series *items; /* those of per-node tests come before those of collectives */
    int count;
    int per_node_count;
};

/* Returns the time series of `history`, which must outlive them. The caller frees the list. */
struct time_series_list create_time_series_list(const struct history *history);

/* Frees all that `list` owns. */
void time_series_list_free(struct time_series_list *list);

/* Returns the value that the measurement of `series` at `entry_index`, which must exist, is
 * compared with: its baseline, or the median of the series if there was none yet. */
double get_series_expected_value(const struct time_series *series, int entry_index);

/* Returns the severity of the measurement of `series` at `entry_index`; SEVERITY_NONE if it has
 * none. */
enum severity get_series_severity(const struct time_series *series, int entry_index);

/* Returns "intra-node test", "rail 5" or "allreduce on 4 nodes" for `key`. The caller frees it. */
char *format_series_name(const struct measurement_key *key);
