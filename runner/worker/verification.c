/* Verifies data on the device with the back end's pattern kernel. */
#include "runner/worker/verification.h"

enum { SELF_TEST_ELEMENT_COUNT = 4096, SELF_TEST_MISMATCH_INDEX = 10 };

/* A NaN. */
static constexpr uint32_t INVALID_ELEMENT_BITS = 0xFFFFFFFF;

/* A uint64_t, followed by the buffer of the self-test. */
static device_address mismatch_counter;

void enqueue_fill(device_address buffer, size_t count, struct data_pattern pattern)
{
    backend.enqueue_pattern_kernel(buffer, count, pattern, 0);
}

void enqueue_invalidation(device_address buffer, size_t count)
{
    backend.enqueue_memset(buffer, INVALID_ELEMENT_BITS, count);
}

void enqueue_comparison(device_address buffer, size_t count, struct data_pattern pattern)
{
    backend.enqueue_pattern_kernel(buffer, count, pattern, mismatch_counter);
}

static void enqueue_counter_reset(void)
{
    backend.enqueue_memset(mismatch_counter, 0, sizeof(uint64_t) / sizeof(uint32_t));
}

uint64_t collect_mismatch_count(void)
{
    uint64_t mismatch_count = 0;
    backend.copy_to_host(&mismatch_count, mismatch_counter, sizeof mismatch_count);
    if (mismatch_count > 0)
        enqueue_counter_reset();
    return mismatch_count;
}

static void run_self_test(device_address buffer)
{
    const struct data_pattern pattern = {.first_index = 12345, .rank_count = 3, .weight = 7};
    const uint32_t last_index = SELF_TEST_ELEMENT_COUNT - 1;
    float last_value = 0;
    enqueue_fill(buffer, SELF_TEST_ELEMENT_COUNT, pattern);
    enqueue_invalidation(buffer + SELF_TEST_MISMATCH_INDEX * sizeof(float), 1);
    enqueue_comparison(buffer, SELF_TEST_ELEMENT_COUNT, pattern);
    backend.copy_to_host(&last_value, buffer + last_index * sizeof(float), sizeof last_value);
    if (collect_mismatch_count() != 1 || last_value != compute_pattern_value(pattern, last_index))
        report_fatal_error(OUTCOME_INCONCLUSIVE, NO_SYMPTOMS,
                           "the data verification kernel failed its self-test");
}

void init_verification(void)
{
    backend.load_pattern_kernel();
    mismatch_counter =
        backend.allocate_memory(sizeof(uint64_t) + SELF_TEST_ELEMENT_COUNT * sizeof(float));
    enqueue_counter_reset();
    run_self_test(mismatch_counter + sizeof(uint64_t));
}
