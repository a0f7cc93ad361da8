/* The current state of all nodes, from their histories. */
#pragma once

#include "cli/history/degradation.h"
#include "cli/state/state_files.h"

struct node_summary {
    char *node_name;
    /* These three are of its last check. The time is in seconds since the epoch. */
    int64_t time;
    uint32_t job_id;
    enum verdict_kind verdict;
    /* These two are from find_unresolved_flag(). */
    enum flag_status flag_status;
    char *cause_id;
    struct timed_measurement_list latest_measurements;
    struct degraded_interval_list intervals; /* among the entries of read_recent_history() */
};

struct cluster_summary {
    struct node_summary *nodes; /* in the natural order of their names */
    int node_count;
    struct strings errors;   /* for each directory or file that could not be read */
    struct strings warnings; /* for each file with invalid items, which were skipped */
};

/* Describes the nodes of struct cluster_summary as `history --json` prints them. */
extern const struct schema cluster_summary_schema;

/* Reads, in several threads, the history of each node in the directories of `query`. An unreadable
 * file adds to the errors, and does not affect the other nodes. The caller frees the result. */
struct cluster_summary summarize_cluster(const struct state_query *query);

/* Frees all that `summary` owns, and zeroes it. */
void cluster_summary_free(struct cluster_summary *summary);

/* Returns a warning if invalid items were skipped in `history`, which is that of `node_name`, or
 * else null. The caller frees it. */
char *format_skipped_item_warning(const char *node_name, const struct history *history);
