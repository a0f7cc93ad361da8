/* The median and the spread of the values that the nodes of one class reached in a stage. */
#include "policy/analysis/peer_statistics.h"

#include <sys/param.h>

#include "common/statistics.h"

/* The spread of healthy nodes, in standard deviations. */
static constexpr double SPREAD_SIGMA_COUNT = 6;
/* Its limit as a fraction of the median, so that a very wide spread does not hide every fault. */
static constexpr double MAX_PEER_MARGIN = 0.20;

struct range get_comparable_rails(const struct stage_analysis *analysis, int rail_index)
{
    if (get_stage(analysis->stage)->scope == SCOPE_GPU)
        return (struct range){0, analysis->rail_count - 1};
    return (struct range){rail_index, rail_index};
}

/* Each node counts once per rail, with its best value. Otherwise the many retests of a slow node
 * would bias the median towards its value. */
static struct peer_statistics compute_statistics(const struct peer_statistics_cache *cache,
                                                 int node_class, struct range rails, int step_index)
{
    const struct stage_analysis *analysis = cache->analysis;
    const struct check *check = analysis->check;
    AUTO_FREE double *values =
        xcalloc((size_t)check->node_count * (size_t)(rails.high - rails.low + 1), sizeof *values);
    int value_count = 0;
    for (int rail_index = rails.low; rail_index <= rails.high; rail_index++)
        for (int node_index = node_class; node_index < check->node_count; node_index++) {
            double value = get_best_value(analysis, node_index, rail_index, step_index);
            if (check->nodes[node_index].node_class == node_class && value > 0 &&
                (!cache->only_passed || has_passed_on_rail(analysis, node_index, rail_index)))
                values[value_count++] = value;
        }
    struct peer_statistics statistics = {.median = compute_median(values, value_count),
                                         .is_computed = true};
    if (cache->only_passed && value_count > 0) {
        double spread =
            SPREAD_SIGMA_COUNT * compute_robust_deviation(values, value_count) / statistics.median;
        statistics.margin = MIN(MAX(spread, get_min_peer_margin(analysis)), MAX_PEER_MARGIN);
    }
    return statistics;
}

/* A class is numbered by its first node, so the entries are laid out like those of nodes. */
static void allocate_entries(struct peer_statistics_cache *cache)
{
    const struct check *check = cache->analysis->check;
    int max_class = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++)
        max_class = MAX(max_class, check->nodes[node_index].node_class);
    cache->entries =
        xcalloc(get_step_offset(cache->analysis, max_class + 1, 0, 0), sizeof *cache->entries);
}

const struct peer_statistics *get_peer_statistics(struct peer_statistics_cache *cache,
                                                  int node_index, int rail_index, int step_index)
{
    if (!cache->entries)
        allocate_entries(cache);
    int node_class = cache->analysis->check->nodes[node_index].node_class;
    struct range rails = get_comparable_rails(cache->analysis, rail_index);
    struct peer_statistics *entry =
        &cache->entries[get_step_offset(cache->analysis, node_class, rails.low, step_index)];
    if (!entry->is_computed)
        *entry = compute_statistics(cache, node_class, rails, step_index);
    return entry;
}

void peer_statistics_cache_free(struct peer_statistics_cache *cache)
{
    free(cache->entries);
}
