/* The median and the spread of the values that the nodes of one class reached in a stage. */
#pragma once

#include "policy/analysis/stage_analysis.h"

struct peer_statistics {
    double median; /* 0 if no node has a value */
    /* The fraction below `median` that is still within the spread of the values. It is computed
     * only if the cache has `only_passed`. */
    double margin;
    bool is_computed;
};

/* Computes statistics on demand, and keeps them. Initialize the first two members and zero the
 * rest. With `only_passed`, the cache is valid until the analysis's `rail_passed` changes. */
struct peer_statistics_cache {
    const struct stage_analysis *analysis;
    bool only_passed;                /* count only the nodes that have passed on the rail */
    struct peer_statistics *entries; /* by class, rail and step */
};

/* Returns the statistics of the class of `node_index`, that node included, on `rail_index` at
 * `step_index`. `cache` owns the result. */
const struct peer_statistics *get_peer_statistics(struct peer_statistics_cache *cache,
                                                  int node_index, int rail_index, int step_index);

/* Frees what `cache` owns. */
void peer_statistics_cache_free(struct peer_statistics_cache *cache);

/* Returns the rail indexes whose results are comparable with those on `rail_index`: all of them in
 * a test of single GPUs, and otherwise only `rail_index`, as rails may differ by design. */
struct range get_comparable_rails(const struct stage_analysis *analysis, int rail_index);
