/* The tests that a check can run, as rows of a descriptor table. The planner, the analysis, the
 * report, the history and the directive parser read the columns.
 *
 * A new test needs an enumerator here, a row in test.c and a row in runner/worker/workload.c. For a
 * result for each GPU, set its stage to STAGE_GPU. */
#pragma once

#include <stdint.h>

#include "policy/model/stage.h"
#include "policy/model/values.h"

static constexpr double BYTES_PER_GIGABYTE = 1e9;

/* nccl-tests rounds a size down to a multiple of this; in a chunked test, each rank's chunk. */
enum { SIZE_ALIGNMENT_BYTES = 16 };

/* A stage runs its tests in this order. Append a new test, as runners exchange these numbers. */
enum test {
    TEST_NODE,
    TEST_RAIL,
    TEST_ALLREDUCE,
    TEST_ALLTOALL,
    TEST_ALL_GATHER,
    TEST_REDUCE_SCATTER,
    TEST_BROADCAST,
    TEST_SENDRECV,
    TEST_ALL_RAILS,
    TEST_NVLINK,
    TEST_COUNT,
};

/* Which checks run a test. */
enum test_schedule {
    SCHEDULE_ALWAYS,
    /* In every check, among the nodes that have its hardware and have passed the earlier stages. A
     * site is not expected to give it a threshold. */
    SCHEDULE_WHERE_POSSIBLE,
    SCHEDULE_FULL_OR_THRESHOLD, /* at level `full`, or if a threshold for it applies to the job */
    SCHEDULE_NEVER, /* only `nccl-check run` measures it, and no directive can name it */
};

struct test_descriptor {
    const char *name;  /* in directives, reports and history files */
    const char *alias; /* another name that directives accept, or null */
    const char *title; /* the subject of a drain reason, such as "intra-node test" */
    /* The subject of the evidence against a node, if that differs from `title`; else null. */
    const char *description;
    const struct metric *metric;
    enum stage stage;
    enum test_schedule schedule;
    /* In a job of more nodes than this, the test runs in STAGE_BLOCKS instead of `stage`, in
     * groups of at most this size. 0 is no limit. */
    int max_node_count;
    bool is_chunked;        /* a size is divided among the ranks */
    uint64_t default_bytes; /* the largest size, unless a threshold sets another */
    /* With SCHEDULE_WHERE_POSSIBLE: without a threshold, it has the largest size of this test. */
    enum test size_source;
    /* Converts the time of one operation to the unit of `metric`: see compute_test_value(). */
    double (*compute_value)(uint64_t transferred_bytes, int rank_count, double seconds);
    /* The fraction below the median at which `nccl-check calibrate` proposes a threshold. 0 if it
     * proposes none. */
    double calibration_margin;
};

/* Indexed by enum test. The row at TEST_COUNT has a null name. */
extern const struct test_descriptor test_descriptors[TEST_COUNT + 1];

/* Describes an `enum test` member in a schema (common/schema.h); it is written as its name. */
#define TEST_FIELD(key, member, ...)                                                               \
    ENUM_FIELD(key, member, &test_descriptors[0].name,                                             \
               .name_stride = sizeof(struct test_descriptor), __VA_ARGS__)

/* Returns the descriptor of `test`, which must be below TEST_COUNT. */
static inline const struct test_descriptor *get_test(enum test test)
{
    return &test_descriptors[test];
}

/* Returns the scope of the stage that `test` belongs to. */
static inline enum scope get_test_scope(enum test test)
{
    return get_stage(get_test(test)->stage)->scope;
}

/* Sets `*test` to the test whose name or alias is `text`, in any letter case. Fails if no check
 * runs such a test; `error` then lists the valid names. */
[[nodiscard]] bool parse_test(const char *text, enum test *test, struct error *error);

/* Returns the metric whose threshold_key is `key`, in any letter case, or null. */
const struct metric *find_metric_by_threshold_key(const char *key);

/* Returns the bytes that nccl-tests counts for one operation of `test` with a requested size of
 * `bytes` among `rank_count` ranks. It rounds the chunks of a chunked test. */
uint64_t get_transferred_bytes(enum test test, uint64_t bytes, int rank_count);

/* Returns the result, in the unit of the test's metric, of one operation that had a requested size
 * of `bytes` and took `seconds` among `rank_count` ranks. */
double compute_test_value(enum test test, uint64_t bytes, int rank_count, double seconds);
