/* Thresholds: the minimum results that a site configures, and which of them applies to a node. */
#pragma once

#include "common/schema.h"
#include "policy/model/test.h"

/* The size of a buffer for the name of a GPU model, with its terminator. */
enum { GPU_MODEL_BUFFER_SIZE = 64 };

/* One threshold directive. */
struct threshold {
    enum test test;
    bool is_partition_specific; /* its directive names a partition, and not DEFAULT */
    uint64_t bytes;             /* the size that it applies to; 0 is the test's largest size */
    double min_value;           /* in the unit of the test's metric */
    struct range node_count;    /* zeroed: any */
    /* Zeroed: any for a test with a result for each GPU; else only jobs that have whole nodes. */
    struct range gpus_per_node;
    char gpu_model[GPU_MODEL_BUFFER_SIZE]; /* whole words of the model's name; empty: any */
};

/* The thresholds of one partition, in the order of their directives. A zeroed list is empty. */
struct threshold_list {
    struct threshold *items;
    int count;
};

/* Describes struct threshold_list, for messages between processes. */
extern const struct schema threshold_list_schema;

/* The properties of a node and its job that select a threshold. */
struct threshold_target {
    int node_count;
    int gpu_count;         /* that the job has on the node */
    bool has_all_gpus;     /* the job has every GPU of the node */
    const char *gpu_model; /* as the driver reports it; not null */
};

/* Returns true if `threshold` is for `test` and its conditions match `target`. A null `target`
 * matches any conditions. */
bool is_threshold_applicable(const struct threshold *threshold, enum test test,
                             const struct threshold_target *target);

/* Returns the largest size of `test` in bytes: that of the largest of `thresholds` that applies to
 * `target`, which may be null. A threshold without a size counts as the test's default size. If
 * none applies, returns the largest size of the test's `size_source` if it has one, and otherwise
 * that default, limited to the largest size of any threshold. */
uint64_t get_largest_test_size(const struct threshold_list *thresholds, enum test test,
                               const struct threshold_target *target);

/* Returns the minimum result of `test` at a size of `bytes` for `target`, in the unit of the test's
 * metric, or 0 if none of `thresholds` applies. The one with the most conditions takes precedence,
 * and then the last. */
double find_threshold_value(const struct threshold_list *thresholds, enum test test, uint64_t bytes,
                            const struct threshold_target *target);

/* Appends a copy of `threshold` to `thresholds`. If the list has one with the same test, size and
 * conditions, the new one replaces it, unless only the old one is partition-specific. */
void threshold_list_add(struct threshold_list *thresholds, const struct threshold *threshold);

/* Returns a copy of `thresholds`. The caller frees it with threshold_list_free(). */
struct threshold_list threshold_list_copy(const struct threshold_list *thresholds);

/* Frees the items of `thresholds`, and leaves it empty. */
void threshold_list_free(struct threshold_list *thresholds);
