/* Writes a data pattern to device memory, and counts the elements that differ from one. Counts are
 * in float32 elements. Errors are fatal, as in backend.h. */
#pragma once

#include "runner/worker/backend.h"

/* Loads the pattern kernel, and tests that it detects one wrong element. Call it once, after the
 * stream has been created. */
void init_verification(void);

/* Enqueues a write of `pattern` to `count` elements at `buffer`. */
void enqueue_fill(device_address buffer, size_t count, struct data_pattern pattern);

/* Enqueues a write to `count` elements at `buffer` of a value that no pattern has. */
void enqueue_invalidation(device_address buffer, size_t count);

/* Enqueues a comparison of `count` elements at `buffer` with `pattern`. */
void enqueue_comparison(device_address buffer, size_t count, struct data_pattern pattern);

/* Waits for the stream, and returns how many wrong elements the comparisons have found since the
 * last call. */
uint64_t collect_mismatch_count(void);
