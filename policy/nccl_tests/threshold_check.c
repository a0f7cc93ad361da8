/* Selects the thresholds for a run of nccl-tests, and the row to compare with each. */
#include "policy/nccl_tests/threshold_check.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_TARGET_COUNT = 16,
    /* The rank count for the rounding of a chunked size if the log does not list every rank. */
    ASSUMED_RANK_COUNT = 1024,
    /* Rounding reduces a requested size by less than this factor. */
    MAX_SIZE_ROUNDING_FACTOR = 2,
};

struct threshold_context {
    const struct perf_run *run;
    const struct threshold_list *thresholds;
    int node_count;                                    /* 0 if it is unknown */
    struct threshold_target targets[MAX_TARGET_COUNT]; /* one for each hardware type */
    int target_count;
    bool assumes_all_gpus; /* nothing shows whether the run had all GPUs of its nodes */
    struct threshold_check_result result;
};

/* Takes ownership of `note`. */
static void add_note(struct threshold_context *context, char *note)
{
    strings_add(&context->result.notes, note);
}

/* Takes ownership of `note`, which says why a threshold cannot be checked. */
static void mark_incomplete(struct threshold_context *context, char *note)
{
    context->result.is_incomplete = true;
    add_note(context, note);
}

/* A log does not state how many GPUs a node has. A device index beyond the node's rank count shows
 * that it has more, and so does a rank count that matches none of the site's nodes. */
static bool has_all_gpus(const struct perf_node *node, const struct site_thresholds *site)
{
    if (node->max_device_index >= node->gpu_count)
        return false;
    bool has_larger_nodes = false;
    for (int i = 0; i < site->gpus_per_node_value_count; i++) {
        if (site->gpus_per_node_values[i] == node->gpu_count)
            return true;
        has_larger_nodes |= site->gpus_per_node_values[i] > node->gpu_count;
    }
    return !has_larger_nodes;
}

static void add_target(struct threshold_context *context, struct threshold_target target)
{
    for (int i = 0; i < context->target_count; i++) {
        const struct threshold_target *existing = &context->targets[i];
        if (existing->gpu_count == target.gpu_count &&
            existing->has_all_gpus == target.has_all_gpus &&
            strcmp(existing->gpu_model, target.gpu_model) == 0)
            return;
    }
    if (context->target_count < MAX_TARGET_COUNT)
        context->targets[context->target_count++] = target;
}

/* An unknown node count or GPU count is 0, which matches no threshold with such a condition. */
static void collect_targets(struct threshold_context *context, const struct site_thresholds *site)
{
    const struct perf_run *run = context->run;
    context->node_count = get_perf_run_node_count(run);
    context->assumes_all_gpus = context->node_count == 0 || site->gpus_per_node_value_count == 0;
    if (context->node_count == 0)
        add_target(context, (struct threshold_target){
                                .has_all_gpus = true,
                                .gpu_model = run->node_count > 0 ? run->nodes[0].gpu_model : "",
                            });
    for (int i = 0; i < context->node_count; i++) {
        const struct perf_node *node = &run->nodes[i];
        add_target(context, (struct threshold_target){context->node_count, node->gpu_count,
                                                      has_all_gpus(node, site), node->gpu_model});
    }
}

/* As in the gate, the lowest threshold applies to a job on several hardware types. */
static double find_lowest_threshold(const struct threshold_context *context, enum test test,
                                    uint64_t bytes)
{
    double lowest = find_threshold_value(context->thresholds, test, bytes, &context->targets[0]);
    for (int i = 1; i < context->target_count; i++) {
        double value = find_threshold_value(context->thresholds, test, bytes, &context->targets[i]);
        lowest = MIN(lowest, value);
    }
    return lowest;
}

/* Returns true if `row` is for a requested size of at least `bytes`, before rounding. */
static bool reaches_size(const struct threshold_context *context, const struct perf_row *row,
                         uint64_t bytes)
{
    int rank_count = context->node_count > 0 ? context->run->rank_count : ASSUMED_RANK_COUNT;
    uint64_t alignment = SIZE_ALIGNMENT_BYTES * (uint64_t)(row->is_chunked ? rank_count : 1);
    return row->bytes + alignment > bytes && row->bytes > bytes / MAX_SIZE_ROUNDING_FACTOR;
}

/* Returns the row for a requested size of `bytes`, or null. Noise only slows a collective, so the
 * fastest of several such rows counts. */
static const struct perf_row *find_row_at_size(const struct threshold_context *context,
                                               uint64_t bytes)
{
    const struct perf_row *best = nullptr;
    for (int i = 0; i < context->run->row_count; i++) {
        const struct perf_row *row = &context->run->rows[i];
        if (row->bytes <= bytes && reaches_size(context, row, bytes) &&
            (!best || get_evaluated_result(row)->busbw > get_evaluated_result(best)->busbw))
            best = row;
    }
    return best;
}

/* `bytes` is the size at which the gate would apply `threshold`. A threshold without a size applies
 * to the run's largest row, if that is at least as large. */
static void apply_threshold(struct threshold_context *context, const struct threshold *threshold,
                            uint64_t bytes)
{
    const char *test_name = get_test(threshold->test)->name;
    const struct perf_row *row =
        threshold->bytes ? find_row_at_size(context, bytes) : find_largest_row(context->run);
    if (!row || !reaches_size(context, row, bytes)) {
        mark_incomplete(context,
                        xformat("the %s threshold of %s GB/s needs a row at %s%s", test_name,
                                format_measurement(threshold->min_value).text,
                                format_size(bytes).text, threshold->bytes ? "" : " or more"));
        return;
    }
    double busbw = get_evaluated_result(row)->busbw;
    struct applied_threshold applied = {threshold->test, threshold->bytes ? bytes : row->bytes,
                                        busbw, threshold->min_value, busbw >= threshold->min_value};
    *PUSH(context->result.applied, context->result.applied_count) = applied;
    context->result.is_slow |= !applied.is_met;
    if (!applied.is_met && context->assumes_all_gpus &&
        !is_per_gpu_scope(get_test_scope(threshold->test)) && threshold->gpus_per_node.low == 0)
        add_note(context, xformat("the %s threshold at %s is for jobs with all GPUs of each node, "
                                  "which this run is assumed to have",
                                  test_name, format_size(applied.bytes).text));
}

static bool contains_size(const uint64_t *sizes, int size_count, uint64_t bytes)
{
    for (int i = 0; i < size_count; i++)
        if (sizes[i] == bytes)
            return true;
    return false;
}

/* Applies, at each size, the one threshold of `test` that the gate would select. */
static void apply_test_thresholds(struct threshold_context *context, enum test test)
{
    const struct threshold_list *thresholds = context->thresholds;
    AUTO_FREE uint64_t *checked_sizes = nullptr;
    int checked_count = 0;
    for (int target_index = 0; target_index < context->target_count; target_index++) {
        const struct threshold_target *target = &context->targets[target_index];
        uint64_t largest_bytes = get_largest_test_size(thresholds, test, target);
        for (int i = 0; i < thresholds->count; i++) {
            const struct threshold *threshold = &thresholds->items[i];
            uint64_t bytes = threshold->bytes ? threshold->bytes : largest_bytes;
            if (threshold->min_value <= 0 || !is_threshold_applicable(threshold, test, target) ||
                contains_size(checked_sizes, checked_count, bytes) ||
                threshold->min_value != find_lowest_threshold(context, test, bytes))
                continue;
            *PUSH(checked_sizes, checked_count) = bytes;
            apply_threshold(context, threshold, bytes);
        }
    }
}

/* Returns true if the run, as one of `collective`, measures the same as `test`. */
static bool is_equivalent_test(const struct threshold_context *context, enum collective collective,
                               enum test test)
{
    switch (collective) {
    case COLLECTIVE_ALL_REDUCE:
        return test == TEST_ALLREDUCE || (test == TEST_NODE && context->node_count == 1) ||
               (test == TEST_RAIL && context->node_count == 2 && context->run->rank_count == 2);
    case COLLECTIVE_ALLTOALL:
        return test == TEST_ALLTOALL;
    case COLLECTIVE_ALL_GATHER:
        return test == TEST_ALL_GATHER;
    case COLLECTIVE_REDUCE_SCATTER:
        return test == TEST_REDUCE_SCATTER;
    case COLLECTIVE_BROADCAST:
        return test == TEST_BROADCAST;
    default:
        return false;
    }
}

static bool test_has_threshold(const struct threshold_list *thresholds, enum test test)
{
    for (int i = 0; i < thresholds->count; i++)
        if (thresholds->items[i].test == test && thresholds->items[i].min_value > 0)
            return true;
    return false;
}

static bool has_any_threshold(const struct threshold_list *thresholds)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (test_has_threshold(thresholds, test))
            return true;
    return false;
}

static void apply_collective_thresholds(struct threshold_context *context,
                                        enum collective collective)
{
    bool has_threshold = false;
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_equivalent_test(context, collective, test) &&
            test_has_threshold(context->thresholds, test)) {
            has_threshold = true;
            apply_test_thresholds(context, test);
        }
    if (context->result.applied_count > 0 || context->result.notes.count > 0)
        return;
    const char *name = collective_names[collective];
    if (!has_threshold)
        add_note(context, xformat("%s has no threshold", name));
    else if (context->node_count == 0)
        mark_incomplete(context, xstrdup("the thresholds depend on the numbers of nodes and GPUs, "
                                         "and the log does not list every rank"));
    else
        add_note(context, xformat("the thresholds of %s are for other numbers of nodes or GPUs, or "
                                  "other GPU models",
                                  name));
}

struct threshold_check_result check_run_thresholds(const struct perf_run *run,
                                                   enum collective collective,
                                                   const struct site_thresholds *site)
{
    struct threshold_context context = {run, &site->thresholds};
    if (!has_any_threshold(&site->thresholds) || run->row_count == 0)
        return context.result;
    collect_targets(&context, site);
    int max_alltoall_node_count = get_test(TEST_ALLTOALL)->max_node_count;
    if (context.node_count == 1 && run->rank_count == 1)
        add_note(&context, xstrdup("one rank has no bus bandwidth"));
    else if (run->is_split)
        mark_incomplete(&context, xstrdup("the rows are means over the groups of NCCL_TESTS_SPLIT, "
                                          "to which no threshold applies"));
    else if (collective == COLLECTIVE_UNKNOWN)
        mark_incomplete(&context,
                        xstrdup("the log does not show which collective ran: give --collective"));
    else if (collective == COLLECTIVE_ALLTOALL && context.node_count > max_alltoall_node_count)
        add_note(&context, xformat("the thresholds of alltoall are for up to %d nodes",
                                   max_alltoall_node_count));
    else
        apply_collective_thresholds(&context, collective);
    return context.result;
}

void threshold_check_result_free(struct threshold_check_result *result)
{
    free(result->applied);
    strings_free(&result->notes);
    *result = (struct threshold_check_result){};
}

void site_thresholds_free(struct site_thresholds *site)
{
    threshold_list_free(&site->thresholds);
    free(site->gpus_per_node_values);
    *site = (struct site_thresholds){};
}
