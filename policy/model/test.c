/* The descriptor table of the tests, and the formulas that convert a time into a result. */
#include "policy/model/test.h"

#include <string.h>
#include <strings.h>

static constexpr uint64_t MEBIBYTE = 1 << 20;

/* Bytes per second, in GB/s. For broadcast and sendrecv, this is also the bus bandwidth. */
static double compute_bandwidth(uint64_t transferred_bytes, int, double seconds)
{
    return (double)transferred_bytes / seconds / BYTES_PER_GIGABYTE;
}

/* The bus bandwidth of nccl-tests for an allreduce, in which each chunk traverses the ring twice.
 */
static double compute_allreduce_busbw(uint64_t transferred_bytes, int rank_count, double seconds)
{
    return compute_bandwidth(transferred_bytes, rank_count, seconds) * 2 * (rank_count - 1) /
           rank_count;
}

/* The same for a collective in which each rank transfers all chunks but its own. */
static double compute_chunked_busbw(uint64_t transferred_bytes, int rank_count, double seconds)
{
    return compute_bandwidth(transferred_bytes, rank_count, seconds) * (rank_count - 1) /
           rank_count;
}

const struct test_descriptor test_descriptors[TEST_COUNT + 1] = {
    [TEST_NODE] =
        {
            .name = "node",
            .title = "intra-node test",
            .description = "allreduce among its own GPUs",
            .metric = &busbw_metric,
            .stage = STAGE_NODE,
            .schedule = SCHEDULE_ALWAYS,
            .default_bytes = 256 * MEBIBYTE,
            .compute_value = compute_allreduce_busbw,
            .calibration_margin = 0.05, /* NVLink has low variance */
        },
    [TEST_RAIL] =
        {
            .name = "rail",
            .title = "rail",
            .metric = &busbw_metric,
            .stage = STAGE_RAIL,
            .schedule = SCHEDULE_ALWAYS,
            .default_bytes = 64 * MEBIBYTE,
            .compute_value = compute_allreduce_busbw,
            .calibration_margin = 0.15, /* the fabric is shared */
        },
    [TEST_ALLREDUCE] =
        {
            .name = "allreduce",
            .alias = "all_reduce",
            .title = "allreduce",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_ALWAYS,
            .default_bytes = 256 * MEBIBYTE,
            .compute_value = compute_allreduce_busbw,
            .calibration_margin = 0.20,
        },
    [TEST_ALLTOALL] =
        {
            .name = "alltoall",
            .title = "alltoall",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_ALWAYS,
            /* Its connection count grows with the square of the rank count. */
            .max_node_count = 16,
            .default_bytes = 64 * MEBIBYTE,
            .is_chunked = true,
            .compute_value = compute_chunked_busbw,
            .calibration_margin = 0.25,
        },
    [TEST_ALL_GATHER] =
        {
            .name = "all_gather",
            .title = "all_gather",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_FULL_OR_THRESHOLD,
            .default_bytes = 256 * MEBIBYTE,
            .is_chunked = true,
            .compute_value = compute_chunked_busbw,
        },
    [TEST_REDUCE_SCATTER] =
        {
            .name = "reduce_scatter",
            .title = "reduce_scatter",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_FULL_OR_THRESHOLD,
            .default_bytes = 256 * MEBIBYTE,
            .is_chunked = true,
            .compute_value = compute_chunked_busbw,
        },
    [TEST_BROADCAST] =
        {
            .name = "broadcast",
            .title = "broadcast",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_FULL_OR_THRESHOLD,
            .default_bytes = 256 * MEBIBYTE,
            .compute_value = compute_bandwidth,
        },
    [TEST_SENDRECV] =
        {
            .name = "sendrecv",
            .title = "sendrecv",
            .metric = &busbw_metric,
            .stage = STAGE_WORLD,
            .schedule = SCHEDULE_NEVER,
            .default_bytes = 256 * MEBIBYTE,
            .compute_value = compute_bandwidth,
        },
    [TEST_ALL_RAILS] =
        {
            .name = "all_rails",
            .title = "concurrent rail",
            .metric = &busbw_metric,
            .stage = STAGE_ALL_RAILS,
            .schedule = SCHEDULE_WHERE_POSSIBLE,
            .size_source = TEST_RAIL,
            .default_bytes = 64 * MEBIBYTE,
            .compute_value = compute_allreduce_busbw,
        },
    [TEST_NVLINK] =
        {
            .name = "nvlink",
            .title = "multi-node NVLink of GPU",
            .metric = &busbw_metric,
            .stage = STAGE_NVLINK,
            .schedule = SCHEDULE_WHERE_POSSIBLE,
            .size_source = TEST_NODE,
            .default_bytes = 256 * MEBIBYTE,
            .compute_value = compute_allreduce_busbw,
        },
};

static bool is_test_named(enum test test, const char *text)
{
    const struct test_descriptor *descriptor = get_test(test);
    return strcasecmp(descriptor->name, text) == 0 ||
           (descriptor->alias && strcasecmp(descriptor->alias, text) == 0);
}

bool parse_test(const char *text, enum test *test, struct error *error)
{
    const char *names[TEST_COUNT];
    int name_count = 0;
    for (enum test candidate = 0; candidate < TEST_COUNT; candidate++) {
        if (get_test(candidate)->schedule == SCHEDULE_NEVER)
            continue;
        if (is_test_named(candidate, text)) {
            *test = candidate;
            return true;
        }
        names[name_count++] = get_test(candidate)->name;
    }
    AUTO_FREE char *name_list = nullptr;
    for (int i = 0; i < name_count; i++)
        xappend(&name_list, "%s%s", i == 0 ? "" : i + 1 < name_count ? ", " : " or ", names[i]);
    return error_set(error, "give %s", or_empty(name_list));
}

const struct metric *find_metric_by_threshold_key(const char *key)
{
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (strcasecmp(get_test(test)->metric->threshold_key, key) == 0)
            return get_test(test)->metric;
    return nullptr;
}

uint64_t get_transferred_bytes(enum test test, uint64_t bytes, int rank_count)
{
    if (!get_test(test)->is_chunked)
        return bytes;
    uint64_t chunk_bytes =
        bytes / (uint64_t)rank_count / SIZE_ALIGNMENT_BYTES * SIZE_ALIGNMENT_BYTES;
    return (chunk_bytes > 0 ? chunk_bytes : SIZE_ALIGNMENT_BYTES) * (uint64_t)rank_count;
}

double compute_test_value(enum test test, uint64_t bytes, int rank_count, double seconds)
{
    return get_test(test)->compute_value(get_transferred_bytes(test, bytes, rank_count), rank_count,
                                         seconds);
}
