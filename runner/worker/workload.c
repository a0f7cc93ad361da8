/* The GPU work of each test, and the data that it must produce. */
#include "runner/worker/workload.h"

#include "runner/worker/verification.h"

struct data_pattern get_input_pattern(const struct operation *operation, int rank,
                                      size_t element_offset)
{
    return (struct data_pattern){operation->seed + (uint32_t)element_offset, 1,
                                 get_rank_weight(rank)};
}

device_address get_chunk_address(const struct operation *operation, device_address buffer, int rank)
{
    return buffer + (size_t)rank * operation->chunk_element_count * sizeof(float);
}

/* Returns the pattern of the sum of all ranks' inputs, from `element_offset` on. */
static struct data_pattern get_sum_pattern(const struct operation *operation, size_t element_offset)
{
    int rank_count = operation->communicator->rank_count;
    struct data_pattern sum = {operation->seed + (uint32_t)element_offset, (uint32_t)rank_count, 0};
    for (int rank = 0; rank < rank_count; rank++)
        sum.weight += get_rank_weight(rank);
    return sum;
}

/* Returns the index of the first element of the own rank's chunk. */
static size_t get_own_chunk_offset(const struct operation *operation)
{
    return (size_t)operation->communicator->rank * operation->chunk_element_count;
}

/* Returns the rank at `distance`, 1 or -1, from the own one in a ring. */
static int get_neighbour_rank(const struct operation *operation, int distance)
{
    const struct communicator *communicator = operation->communicator;
    return (communicator->rank + communicator->rank_count + distance) % communicator->rank_count;
}

static struct collective_arguments get_collective_arguments(const struct operation *operation,
                                                            size_t count)
{
    return (struct collective_arguments){operation->communicator->handle, operation->input,
                                         operation->output, count};
}

/* Compares each rank's chunk of the output with that rank's input from `element_offset` on. */
static void verify_gathered_chunks(const struct operation *operation, size_t element_offset)
{
    for (int rank = 0; rank < operation->communicator->rank_count; rank++)
        enqueue_comparison(get_chunk_address(operation, operation->output, rank),
                           operation->chunk_element_count,
                           get_input_pattern(operation, rank, element_offset));
}

static void enqueue_all_reduce(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->element_count);
    backend.enqueue_all_reduce(&arguments);
}

static void verify_all_reduce(const struct operation *operation)
{
    enqueue_comparison(operation->output, operation->element_count, get_sum_pattern(operation, 0));
}

static void enqueue_alltoall(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->chunk_element_count);
    backend.begin_group();
    for (int rank = 0; rank < operation->communicator->rank_count; rank++) {
        arguments.input = get_chunk_address(operation, operation->input, rank);
        arguments.output = get_chunk_address(operation, operation->output, rank);
        backend.enqueue_send_receive(&arguments, rank, rank);
    }
    backend.end_group();
}

static void verify_alltoall(const struct operation *operation)
{
    verify_gathered_chunks(operation, get_own_chunk_offset(operation));
}

static void enqueue_all_gather(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->chunk_element_count);
    backend.enqueue_all_gather(&arguments);
}

static void verify_all_gather(const struct operation *operation)
{
    verify_gathered_chunks(operation, 0);
}

static void enqueue_reduce_scatter(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->chunk_element_count);
    backend.enqueue_reduce_scatter(&arguments);
}

static void verify_reduce_scatter(const struct operation *operation)
{
    enqueue_comparison(operation->output, operation->chunk_element_count,
                       get_sum_pattern(operation, get_own_chunk_offset(operation)));
}

static void enqueue_broadcast(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->element_count);
    backend.enqueue_broadcast(&arguments);
}

static void verify_broadcast(const struct operation *operation)
{
    enqueue_comparison(operation->output, operation->element_count,
                       get_input_pattern(operation, 0, 0));
}

static void enqueue_sendrecv(const struct operation *operation)
{
    struct collective_arguments arguments =
        get_collective_arguments(operation, operation->element_count);
    backend.begin_group();
    backend.enqueue_send_receive(&arguments, get_neighbour_rank(operation, 1),
                                 get_neighbour_rank(operation, -1));
    backend.end_group();
}

static void verify_sendrecv(const struct operation *operation)
{
    enqueue_comparison(operation->output, operation->element_count,
                       get_input_pattern(operation, get_neighbour_rank(operation, -1), 0));
}

static const struct workload workloads[TEST_COUNT] = {
    [TEST_NODE] = {enqueue_all_reduce, verify_all_reduce},
    [TEST_RAIL] = {enqueue_all_reduce, verify_all_reduce},
    [TEST_ALL_RAILS] = {enqueue_all_reduce, verify_all_reduce},
    [TEST_NVLINK] = {enqueue_all_reduce, verify_all_reduce},
    [TEST_ALLREDUCE] = {enqueue_all_reduce, verify_all_reduce},
    [TEST_ALLTOALL] = {enqueue_alltoall, verify_alltoall, IN_PLACE_UNVERIFIABLE,
                       .connects_all_pairs = true},
    [TEST_ALL_GATHER] = {enqueue_all_gather, verify_all_gather, IN_PLACE_INPUT_IS_OWN_CHUNK},
    [TEST_REDUCE_SCATTER] = {enqueue_reduce_scatter, verify_reduce_scatter,
                             IN_PLACE_OUTPUT_IS_OWN_CHUNK},
    [TEST_BROADCAST] = {enqueue_broadcast, verify_broadcast},
    [TEST_SENDRECV] = {enqueue_sendrecv, verify_sendrecv, IN_PLACE_UNVERIFIABLE},
};

const struct workload *get_workload(enum test test)
{
    if (!workloads[test].enqueue_operation)
        report_fatal_error(OUTCOME_INCONCLUSIVE, NO_SYMPTOMS,
                           "the worker has no workload for the test %s", get_test(test)->name);
    return &workloads[test];
}
