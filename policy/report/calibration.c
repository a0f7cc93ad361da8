/* Derives thresholds from the results of healthy nodes, and detects a partitioned fabric. */
#include "policy/report/calibration.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "common/name_index.h"
#include "common/statistics.h"

/* The calibration size is halved while one operation would take longer than this. */
static constexpr double MAX_OPERATION_SECONDS = 0.1;
/* The fraction of a test's `calibration_margin` that applies below the slowest result. */
static constexpr double SLOWEST_MARGIN_FRACTION = 0.5;

/* Every job size up to this one is measured; beyond it, the size doubles. */
enum { MAX_CONSECUTIVE_NODE_COUNT = 4 };
/* Of a proposed threshold. */
enum { SIGNIFICANT_DIGIT_COUNT = 3 };

#define SCHEMA_STRUCT struct proposed_threshold
const struct schema proposed_threshold_schema = SCHEMA(
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("node_count", node_count_text, .presence = FIELD_NULLABLE),
    FIELD("min_busbw", min_value),
    FIELD("median", median),
    FIELD("slowest", slowest),
    FIELD("figures", measurement_count));
#undef SCHEMA_STRUCT

/* The results that one threshold is derived from: the regular ones of `test` at `bytes`. */
struct result_query {
    const struct report *reports;
    int report_count;
    enum test test;
    uint64_t bytes;
};

/* A map from keys to the highest value that each has had. */
struct best_values {
    struct name_index index_by_key;
    double *values;
    int count;
};

static void best_values_free(struct best_values *best)
{
    name_index_free(&best->index_by_key);
    free(best->values);
}

static void update_best_value(struct best_values *best, const char *key, double value)
{
    int index = name_index_find(&best->index_by_key, key);
    if (index >= 0 && index < best->count) {
        best->values[index] = MAX(best->values[index], value);
        return;
    }
    name_index_set(&best->index_by_key, key, best->count);
    *PUSH(best->values, best->count) = value;
}

/* Returns the key of the node at `position` in `result`, for the result's rail and group size. */
static char *format_member_key(const struct test_result *result, int position)
{
    return xformat("%s %d %d", result->node_names.items[position], result->rail_index,
                   result->node_names.count);
}

/* A node needs only one passing trial, so each node and rail counts with its best result. So does
 * each group of a collective, which its first node identifies. */
static void record_result(struct best_values *best, const struct test_result *result)
{
    int key_count = is_per_node_scope(get_test_scope(result->test)) ? result->node_names.count : 1;
    for (int position = 0; position < key_count; position++) {
        AUTO_FREE char *key = format_member_key(result, position);
        update_best_value(best, key, result->value);
    }
}

static bool is_regular_result_at_size(const struct test_result *result, enum test test,
                                      uint64_t bytes)
{
    return result->test == test && result->bytes == bytes && is_regular_result(result);
}

uint64_t choose_calibration_size(const struct report *report, enum test test,
                                 uint64_t initial_bytes)
{
    double best_value = 0;
    for (int i = 0; i < report->result_count; i++)
        if (is_regular_result_at_size(&report->results[i], test, initial_bytes))
            best_value = MAX(best_value, report->results[i].value);
    uint64_t bytes = get_largest_test_size(&(struct threshold_list){}, test, nullptr);
    while (bytes > initial_bytes &&
           (double)bytes / BYTES_PER_GIGABYTE > MAX_OPERATION_SECONDS * best_value)
        bytes /= 2;
    return bytes;
}

int get_next_calibration_node_count(int node_count, int max_node_count)
{
    if (node_count >= max_node_count)
        return 0;
    return MIN(node_count < MAX_CONSECUTIVE_NODE_COUNT ? node_count + 1 : 2 * node_count,
               max_node_count);
}

static double round_down_to_significant_digits(double value)
{
    double unit = pow(10, floor(log10(value)) - (SIGNIFICANT_DIGIT_COUNT - 1));
    return floor(value / unit) * unit;
}

/* Appends to `list` the threshold for the results of `query` whose group size is in `group_sizes`,
 * unless there are none. It is the test's margin below the median, and at least half of that margin
 * below the slowest. `node_count_text` is copied, and may be null. */
static void add_threshold(struct proposed_threshold_list *list, const struct result_query *query,
                          struct range group_sizes, const char *node_count_text)
{
    CLEANUP(best_values_free) struct best_values best = {};
    for (int report_index = 0; report_index < query->report_count; report_index++) {
        const struct report *report = &query->reports[report_index];
        for (int i = 0; i < report->result_count; i++)
            if (is_regular_result_at_size(&report->results[i], query->test, query->bytes) &&
                is_in_range(group_sizes, report->results[i].node_names.count))
                record_result(&best, &report->results[i]);
    }
    if (best.count == 0)
        return;
    double slowest = select_nth_smallest(best.values, best.count, 0);
    double median = compute_median(best.values, best.count);
    double margin = get_test(query->test)->calibration_margin;
    double min_value = MIN(median * (1 - margin), slowest * (1 - SLOWEST_MARGIN_FRACTION * margin));
    *PUSH(list->items, list->count) = (struct proposed_threshold){
        .test = query->test,
        .bytes = query->bytes,
        .node_count_text = copy_nullable_text(node_count_text),
        .min_value = round_down_to_significant_digits(min_value),
        .median = median,
        .slowest = slowest,
        .measurement_count = best.count,
    };
}

static int find_largest_group_size(const struct result_query *query)
{
    int largest_size = 0;
    for (int report_index = 0; report_index < query->report_count; report_index++) {
        const struct report *report = &query->reports[report_index];
        for (int i = 0; i < report->result_count; i++)
            if (is_regular_result_at_size(&report->results[i], query->test, query->bytes))
                largest_size = MAX(largest_size, report->results[i].node_names.count);
    }
    return largest_size;
}

/* A range of job sizes gets its threshold from the measurements at both of its ends. */
static void add_collective_thresholds(struct proposed_threshold_list *list,
                                      const struct result_query *query)
{
    int largest_size = find_largest_group_size(query);
    for (int previous_size = 1; previous_size < largest_size;) {
        int size = get_next_calibration_node_count(previous_size, largest_size);
        bool is_single_size = size == previous_size + 1;
        AUTO_FREE char *node_count_text =
            is_single_size ? xformat("%d", size) : xformat("%d-%d", previous_size + 1, size);
        add_threshold(list, query, (struct range){is_single_size ? size : previous_size, size},
                      node_count_text);
        previous_size = size;
    }
}

struct proposed_threshold_list propose_thresholds(const struct report *reports, int report_count,
                                                  const uint64_t *sizes)
{
    struct proposed_threshold_list list = {};
    for (enum test test = 0; test < TEST_COUNT; test++) {
        if (get_test(test)->calibration_margin <= 0)
            continue;
        struct result_query query = {reports, report_count, test, sizes[test]};
        if (is_per_node_scope(get_test_scope(test)))
            add_threshold(&list, &query, (struct range){1, INT_MAX}, nullptr);
        else
            add_collective_thresholds(&list, &query);
    }
    return list;
}

void proposed_threshold_list_free(struct proposed_threshold_list *list)
{
    for (int i = 0; i < list->count; i++)
        schema_free(&proposed_threshold_schema, &list->items[i]);
    free(list->items);
    *list = (struct proposed_threshold_list){};
}

static bool is_rail_path(const struct test_result *result)
{
    return get_test_scope(result->test) == SCOPE_RAIL && result->node_names.count == 2 &&
           result->disabled_feature == FEATURE_NONE;
}

/* Returns true if `path`, a rail result, is within `tolerance` of what both of its nodes have
 * reached on that rail. `best` must have recorded it. */
static bool is_path_fast(const struct best_values *best, const struct test_result *path,
                         double tolerance)
{
    double expected_value = INFINITY;
    for (int position = 0; position < path->node_names.count; position++) {
        AUTO_FREE char *key = format_member_key(path, position);
        expected_value =
            fmin(expected_value, best->values[name_index_find(&best->index_by_key, key)]);
    }
    return path->value > (1 - tolerance) * expected_value;
}

/* A union-find structure over the nodes of a report's inventory. */
struct node_forest {
    struct name_index index_by_name;
    int *parent_indexes;
};

static void node_forest_free(struct node_forest *forest)
{
    name_index_free(&forest->index_by_name);
    free(forest->parent_indexes);
}

/* A `node_name` that the inventory lacks counts as its first node. */
static int find_root(const struct node_forest *forest, const char *node_name)
{
    int *parents = forest->parent_indexes;
    int index = name_index_find(&forest->index_by_name, node_name);
    for (index = MAX(index, 0); parents[index] != index; index = parents[index])
        parents[index] = parents[parents[index]];
    return index;
}

/* Joins the two nodes of each fast path of `report`. Returns true if a slow path remains between
 * two trees of `forest`. */
static bool join_fast_paths(const struct node_forest *forest, const struct report *report,
                            double tolerance)
{
    CLEANUP(best_values_free) struct best_values best = {};
    for (int i = 0; i < report->result_count; i++)
        if (is_rail_path(&report->results[i]))
            record_result(&best, &report->results[i]);
    for (int i = 0; i < report->result_count; i++) {
        const struct test_result *path = &report->results[i];
        if (!is_rail_path(path) || !is_path_fast(&best, path, tolerance))
            continue;
        int first_root = find_root(forest, path->node_names.items[0]);
        forest->parent_indexes[first_root] = find_root(forest, path->node_names.items[1]);
    }
    for (int i = 0; i < report->result_count; i++) {
        char *const *names = report->results[i].node_names.items;
        if (is_rail_path(&report->results[i]) &&
            find_root(forest, names[0]) != find_root(forest, names[1]))
            return true;
    }
    return false;
}

struct node_group_list find_fabric_groups(const struct report *report, double tolerance)
{
    struct node_group_list groups = {};
    CLEANUP(node_forest_free) struct node_forest forest = {};
    forest.parent_indexes = xcalloc((size_t)report->node_count, sizeof(int));
    for (int i = 0; i < report->node_count; i++) {
        forest.parent_indexes[i] = i;
        name_index_set(&forest.index_by_name, report->nodes[i].name, i);
    }
    if (report->node_count == 0 || !join_fast_paths(&forest, report, tolerance))
        return groups;
    /* For each root, its group's index plus 1, or 0 until it has a group. */
    AUTO_FREE int *group_numbers = xcalloc((size_t)report->node_count, sizeof(int));
    for (int i = 0; i < report->node_count; i++) {
        int *group_number = &group_numbers[find_root(&forest, report->nodes[i].name)];
        if (*group_number == 0) {
            *PUSH(groups.items, groups.count) = (struct strings){};
            *group_number = groups.count;
        }
        strings_add(&groups.items[*group_number - 1], xstrdup(report->nodes[i].name));
    }
    return groups;
}

void node_group_list_free(struct node_group_list *list)
{
    for (int i = 0; i < list->count; i++)
        strings_free(&list->items[i]);
    free(list->items);
    *list = (struct node_group_list){};
}
