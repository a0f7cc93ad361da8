/* What each test does on the GPU, as a table with one row for each enum test. measurement.c does
 * the rest for all of them: buffers, input data, timing and sampling. */
#pragma once

#include "runner/worker/backend.h"

/* The ranks that run a trial together. */
struct communicator {
    struct backend_communicator *handle; /* null in a test of one GPU alone, which is rank 0 of 1 */
    int rank, rank_count;
    double connect_timeout; /* extra seconds for a call that may establish connections */
};

/* One execution of a test at one size. Counts are in float32 elements. */
struct operation {
    const struct communicator *communicator;
    device_address input; /* has get_input_pattern() of the own rank */
    device_address output;
    size_t element_count;       /* of each of the two buffers */
    size_t chunk_element_count; /* element_count divided among the ranks */
    uint32_t seed;              /* of the data pattern */
};

/* Where the input and the output are if both are in one buffer. Only a sweep uses this. */
enum in_place_layout {
    IN_PLACE_WHOLE_BUFFER,
    IN_PLACE_INPUT_IS_OWN_CHUNK,
    IN_PLACE_OUTPUT_IS_OWN_CHUNK,
    /* Both are the whole buffer, but receives overwrite what is still to be sent, so the output
     * cannot be verified. */
    IN_PLACE_UNVERIFIABLE,
};

struct workload {
    /* Enqueues the work that is timed. The test's compute_value() converts its duration. */
    void (*enqueue_operation)(const struct operation *operation);
    /* Enqueues comparisons (verification.h) of the output with the expected data. */
    void (*enqueue_verification)(const struct operation *operation);
    enum in_place_layout in_place_layout;
    /* The operation connects every rank with every other, instead of using rings or trees. */
    bool connects_all_pairs;
};

/* Returns the workload of `test`. It is a fatal error if the table has none. */
const struct workload *get_workload(enum test test);

/* Returns the pattern of the input of `rank` in `operation`, from `element_offset` on. */
struct data_pattern get_input_pattern(const struct operation *operation, int rank,
                                      size_t element_offset);

/* Returns the address of the chunk of `rank` in `buffer`, which is divided as in `operation`. */
device_address get_chunk_address(const struct operation *operation, device_address buffer,
                                 int rank);
