/* Selection of the threshold that applies to a test, a size and a node. */
#include "policy/model/threshold.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define SCHEMA_STRUCT struct threshold
static const struct schema threshold_schema = SCHEMA(
    TEST_FIELD("test", test), FIELD("is_partition_specific", is_partition_specific),
    FIELD("bytes", bytes), FIELD("min_value", min_value), FIELD("min_node_count", node_count.low),
    FIELD("max_node_count", node_count.high), FIELD("min_gpus_per_node", gpus_per_node.low),
    FIELD("max_gpus_per_node", gpus_per_node.high), TEXT_BUFFER_FIELD("gpu_model", gpu_model));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct threshold_list
const struct schema threshold_list_schema =
    SCHEMA(ARRAY_FIELD("items", items, count, &threshold_schema));
#undef SCHEMA_STRUCT

/* Returns true if `model` starts with `pattern`, and a word ends there. Any separator matches any
 * other, because Slurm's GRES types have underscores where NVIDIA's names have spaces. */
static bool starts_with_words(const char *model, const char *pattern)
{
    for (; *pattern; model++, pattern++) {
        unsigned char actual = (unsigned char)*model, expected = (unsigned char)*pattern;
        if (!actual ||
            (isalnum(expected) ? tolower(expected) != tolower(actual) : isalnum(actual) != 0))
            return false;
    }
    return !isalnum((unsigned char)*model);
}

/* Only whole words match, so that "A10" does not match "A100", nor "H200" "GH200". */
static bool matches_gpu_model(const char *model, const char *pattern)
{
    for (const char *start = model; *start; start++)
        if ((start == model || !isalnum((unsigned char)start[-1])) &&
            starts_with_words(start, pattern))
            return true;
    return false;
}

static bool is_range_set(struct range range)
{
    return range.low != 0;
}

bool is_threshold_applicable(const struct threshold *threshold, enum test test,
                             const struct threshold_target *target)
{
    if (threshold->test != test)
        return false;
    if (!target)
        return true;
    if (is_range_set(threshold->node_count) &&
        !is_in_range(threshold->node_count, target->node_count))
        return false;
    if (*threshold->gpu_model && !matches_gpu_model(target->gpu_model, threshold->gpu_model))
        return false;
    if (is_range_set(threshold->gpus_per_node))
        return is_in_range(threshold->gpus_per_node, target->gpu_count);
    /* Only the result of one GPU or rail is independent of how many GPUs the job has. */
    return target->has_all_gpus || is_per_gpu_scope(get_test_scope(test));
}

uint64_t get_largest_test_size(const struct threshold_list *thresholds, enum test test,
                               const struct threshold_target *target)
{
    uint64_t largest_applicable_bytes = 0, largest_bytes = 0;
    for (int i = 0; i < thresholds->count; i++) {
        const struct threshold *threshold = &thresholds->items[i];
        uint64_t bytes =
            threshold->bytes ? threshold->bytes : get_test(threshold->test)->default_bytes;
        largest_bytes = MAX(largest_bytes, bytes);
        if (is_threshold_applicable(threshold, test, target))
            largest_applicable_bytes = MAX(largest_applicable_bytes, bytes);
    }
    if (largest_applicable_bytes > 0)
        return largest_applicable_bytes;
    if (get_test(test)->schedule == SCHEDULE_WHERE_POSSIBLE)
        return get_largest_test_size(thresholds, get_test(test)->size_source, target);
    /* A site that sets all its thresholds at small sizes has slow links or a short Timeout. */
    uint64_t default_bytes = get_test(test)->default_bytes;
    return largest_bytes > 0 ? MIN(largest_bytes, default_bytes) : default_bytes;
}

static int count_conditions(const struct threshold *threshold)
{
    return threshold->is_partition_specific + is_range_set(threshold->node_count) +
           is_range_set(threshold->gpus_per_node) + (*threshold->gpu_model != '\0');
}

double find_threshold_value(const struct threshold_list *thresholds, enum test test, uint64_t bytes,
                            const struct threshold_target *target)
{
    uint64_t largest_bytes = get_largest_test_size(thresholds, test, target);
    const struct threshold *best_match = nullptr;
    for (int i = 0; i < thresholds->count; i++) {
        const struct threshold *threshold = &thresholds->items[i];
        if ((threshold->bytes ? threshold->bytes : largest_bytes) == bytes &&
            is_threshold_applicable(threshold, test, target) &&
            (!best_match || count_conditions(threshold) >= count_conditions(best_match)))
            best_match = threshold;
    }
    return best_match ? best_match->min_value : 0;
}

static bool is_same_range(struct range a, struct range b)
{
    return a.low == b.low && a.high == b.high;
}

/* Returns true if `a` and `b` apply to the same results, apart from the partition. */
static bool has_same_conditions(const struct threshold *a, const struct threshold *b)
{
    return a->test == b->test && a->bytes == b->bytes &&
           is_same_range(a->node_count, b->node_count) &&
           is_same_range(a->gpus_per_node, b->gpus_per_node) &&
           strcasecmp(a->gpu_model, b->gpu_model) == 0;
}

void threshold_list_add(struct threshold_list *thresholds, const struct threshold *threshold)
{
    for (int i = 0; i < thresholds->count; i++) {
        struct threshold *existing = &thresholds->items[i];
        if (!has_same_conditions(existing, threshold))
            continue;
        if (count_conditions(existing) > count_conditions(threshold))
            return;
        memmove(existing, existing + 1, (size_t)(thresholds->count - i - 1) * sizeof *existing);
        thresholds->items[thresholds->count - 1] = *threshold;
        return;
    }
    *PUSH(thresholds->items, thresholds->count) = *threshold;
}

struct threshold_list threshold_list_copy(const struct threshold_list *thresholds)
{
    struct threshold_list copy;
    schema_copy(&threshold_list_schema, thresholds, &copy);
    return copy;
}

void threshold_list_free(struct threshold_list *thresholds)
{
    schema_free(&threshold_list_schema, thresholds);
}
