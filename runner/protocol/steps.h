/* Descriptions of what a worker is to measure, which several messages contain. */
#pragma once

#include "common/schema.h"
#include "policy/model/check.h"

/* Describes struct step. The decoder rejects a sample_count outside 1..MAX_SAMPLE_COUNT. */
extern const struct schema step_schema;

/* One size of a sweep (`nccl-check run --collective`). */
struct sweep_step {
    enum test test;
    uint64_t bytes;
    int iteration_count; /* timed operations; at least 1 */
    int warmup_count;    /* operations before those */
};

extern const struct schema sweep_step_schema;
