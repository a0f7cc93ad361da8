/* Proposes thresholds from the reports of checks on healthy nodes of one hardware type. It does no
 * I/O. Only the tests with a calibration margin get thresholds. */
#pragma once

#include "policy/report/report.h"

/* Values are in the unit of the test's metric. */
struct proposed_threshold {
    enum test test;
    uint64_t bytes;
    char *node_count_text; /* the value of NodeCount=, or null if it is for any job size */
    double min_value;
    double median, slowest; /* of the measurements that it is derived from */
    int measurement_count;
};

struct proposed_threshold_list {
    struct proposed_threshold *items;
    int count;
};

/* Sets of node names. */
struct node_group_list {
    struct strings *items;
    int count;
};

/* Describes struct proposed_threshold. A schema lists node groups with VALUE_ARRAY_FIELD(). */
extern const struct schema proposed_threshold_schema;

/* Returns the size in bytes at which to calibrate `test`. It is the test's default size, halved
 * while one operation would take over 0.1 s at the best rate that `report` has at `initial_bytes`,
 * and while it exceeds `initial_bytes`. */
uint64_t choose_calibration_size(const struct report *report, enum test test,
                                 uint64_t initial_bytes);

/* Returns the job size to measure after `node_count`: 2, 3, 4, 8, 16 and so on, and finally
 * `max_node_count`. After that, returns 0. */
int get_next_calibration_node_count(int node_count, int max_node_count);

/* Returns the thresholds for the results in `report_count` `reports`. `sizes` has the size in bytes
 * of each calibrated test, indexed by enum test. The caller frees the list. */
struct proposed_threshold_list propose_thresholds(const struct report *reports, int report_count,
                                                  const uint64_t *sizes);

/* Frees the items of `list`, and leaves it empty. */
void proposed_threshold_list_free(struct proposed_threshold_list *list);

/* Returns the groups into which the rail results of `report` divide its nodes: paths between groups
 * are slower than paths within them by at least the fraction `tolerance`. The list is empty if
 * there is no such division. The caller frees it. */
struct node_group_list find_fabric_groups(const struct report *report, double tolerance);

/* Frees the items of `list`, and leaves it empty. */
void node_group_list_free(struct node_group_list *list);
