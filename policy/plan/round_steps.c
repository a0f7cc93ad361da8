/* Chooses the steps of a round from the table of tests and the check's thresholds. */
#include "policy/plan/round_steps.h"

#include <sys/param.h>

/* The sample count of an evaluated size at levels `quick` and `full`. */
enum { QUICK_SAMPLE_COUNT = 3, FULL_SAMPLE_COUNT = 4 };

/* The ratio of each size to the warm-up size before it. Level `quick` has one warm-up size. Level
 * `full` has a series of them, down to MIN_TEST_BYTES. */
enum { QUICK_SIZE_RATIO = 16, FULL_SIZE_RATIO = 4 };

static int compare_step_sizes(const void *left, const void *right)
{
    uint64_t a = ((const struct step *)left)->bytes, b = ((const struct step *)right)->bytes;
    return (a > b) - (a < b);
}

/* Does nothing if `round` already has `test` at that size. */
static void add_step(struct round *round, enum test test, uint64_t bytes, int sample_count)
{
    for (int i = 0; i < round->step_count; i++)
        if (round->steps[i].test == test && round->steps[i].bytes == bytes)
            return;
    *PUSH(round->steps, round->step_count) = (struct step){test, bytes, sample_count};
}

/* Adds the sizes at which `target` is evaluated, and returns the largest. */
static uint64_t add_evaluated_steps(const struct check *check, struct round *round, enum test test,
                                    const struct threshold_target *target)
{
    int sample_count = check->level == LEVEL_FULL ? FULL_SAMPLE_COUNT : QUICK_SAMPLE_COUNT;
    for (int i = 0; i < check->thresholds.count; i++) {
        const struct threshold *threshold = &check->thresholds.items[i];
        if (threshold->bytes > 0 && is_threshold_applicable(threshold, test, target))
            add_step(round, test, threshold->bytes, sample_count);
    }
    uint64_t largest_bytes = get_largest_test_size(&check->thresholds, test, target);
    add_step(round, test, largest_bytes, sample_count);
    return largest_bytes;
}

/* A smaller size makes the connections, exercises NCCL's other protocols, and predicts how long
 * the next size may take. */
static void add_warmup_steps(const struct check *check, struct round *round, enum test test,
                             uint64_t largest_bytes)
{
    uint64_t ratio = check->level == LEVEL_FULL ? FULL_SIZE_RATIO : QUICK_SIZE_RATIO;
    for (uint64_t bytes = largest_bytes / ratio; bytes >= MIN_TEST_BYTES; bytes /= ratio) {
        add_step(round, test, round_down_to_elements(bytes), WARMUP_SAMPLE_COUNT);
        if (check->level != LEVEL_FULL)
            break;
    }
}

static void add_test_steps(const struct check *check, struct round *round, enum test test)
{
    int first_step_index = round->step_count;
    /* Every group has as many nodes as the first or the last. */
    int group_node_counts[] = {round->groups[0].node_count,
                               round->groups[round->group_count - 1].node_count};
    bool are_models_known = *check->nodes[round->groups[0].nodes[0]].gpu_model;
    uint64_t largest_bytes = 0;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        /* The thresholds of a node that has not started are unknown, as its GPU model is. */
        if (!is_first_node_of_class(check, node_index) ||
            (are_models_known && !*check->nodes[node_index].gpu_model))
            continue;
        for (size_t i = 0; i < COUNT_OF(group_node_counts); i++) {
            struct threshold_target target =
                get_threshold_target(check, node_index, test, group_node_counts[i]);
            uint64_t bytes = add_evaluated_steps(check, round, test, &target);
            largest_bytes = MAX(largest_bytes, bytes);
        }
    }
    add_warmup_steps(check, round, test, largest_bytes);
    qsort(round->steps + first_step_index, (size_t)(round->step_count - first_step_index),
          sizeof(struct step), compare_step_sizes);
}

void add_stage_steps(const struct check *check, struct round *round)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (is_test_scheduled(check, test, round->stage))
            add_test_steps(check, round, test);
}

void copy_round_steps(struct round *round, const struct round *source, const enum test *only_test)
{
    for (int i = 0; i < source->step_count; i++)
        if (!only_test || source->steps[i].test == *only_test)
            *PUSH(round->steps, round->step_count) = source->steps[i];
}
