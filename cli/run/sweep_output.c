/* The output of a sweep. `nccl-check judge` and other tools parse the table, so its layout must
 * stay that of nccl-tests. */
#include "cli/run/sweep_output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/framing.h"
#include "common/log.h"

/* Keeps a bandwidth finite if the timer reads 0. */
static constexpr double MIN_OPERATION_SECONDS = 1e-9;
static constexpr double MICROSECONDS_PER_SECOND = 1e6;
/* What nccl-tests prints as the root of a collective that has none. */
enum { NO_ROOT_RANK = -1 };

struct placement_row {
    double seconds;
    double algbw, busbw;       /* GB/s */
    int64_t wrong_value_count; /* or NOT_VERIFIED */
};

struct sweep_row {
    uint64_t transferred_bytes;
    struct placement_row out_of_place, in_place;
};

struct sweep_table {
    enum collective collective;
    int rank_count, node_count;
    bool is_complete;
    struct sweep_row *rows;
    int row_count;
};

#define SCHEMA_STRUCT struct placement_row
static const struct schema placement_row_schema =
    SCHEMA(
    FIELD("seconds", seconds),
    FIELD("algbw", algbw),
    FIELD("busbw", busbw),
    FIELD("wrong", wrong_value_count, .presence = FIELD_NULLABLE, .empty_value = NOT_VERIFIED));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct sweep_row
static const struct schema sweep_row_schema = SCHEMA(
    OBJECT_FIELD(nullptr, out_of_place, &placement_row_schema),
    FIELD("bytes", transferred_bytes),
    OBJECT_FIELD("in_place", in_place, &placement_row_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct sweep_table
static const struct schema sweep_table_schema = SCHEMA(
    ENUM_FIELD("collective", collective, collective_names),
    FIELD("ranks", rank_count),
    FIELD("nodes", node_count),
    FIELD("complete", is_complete),
    ARRAY_FIELD("rows", rows, row_count, &sweep_row_schema));
#undef SCHEMA_STRUCT

static void sweep_table_free(struct sweep_table *table)
{
    schema_free(&sweep_table_schema, table);
}

static struct placement_row compute_placement_row(const struct sweep_step *step, int rank_count,
                                                  const struct placement_timing *timing)
{
    double seconds = MAX(timing->seconds, MIN_OPERATION_SECONDS);
    return (struct placement_row){
        .seconds = seconds,
        .algbw = (double)get_transferred_bytes(step->test, step->bytes, rank_count) / seconds /
                 BYTES_PER_GIGABYTE,
        .busbw = compute_test_value(step->test, step->bytes, rank_count, seconds),
        .wrong_value_count = timing->wrong_value_count,
    };
}

static struct sweep_row compute_row(const struct sweep_step *step, int rank_count,
                                    const struct sweep_measurement *measurement)
{
    return (struct sweep_row){
        .transferred_bytes = get_transferred_bytes(step->test, step->bytes, rank_count),
        .out_of_place = compute_placement_row(step, rank_count, &measurement->out_of_place),
        .in_place = compute_placement_row(step, rank_count, &measurement->in_place),
    };
}

static void print_header(const struct sweep_options *sweep, const struct sweep_header *header)
{
    printf("# Collective test starting: %s_perf\n# nGpus 1 minBytes %" PRIu64 " maxBytes %" PRIu64
           " warmup iters: %d iters: %d\n#\n# Using devices\n",
           collective_names[sweep->collective], sweep->min_bytes, sweep->max_bytes,
           sweep->warmup_count, sweep->iteration_count);
    for (int rank = 0; rank < header->device_count; rank++) {
        const struct sweep_device *device = &header->devices[rank];
        printf("#  Rank %2d on %10s device %2d [%s] %s\n", rank, device->node_name,
               device->gpu_index, device->uuid, device->gpu_model);
    }
    const char *format = "%s%11s  %12s  %8s  %6s  %6s  %7s  %6s  %6s  %6s  %7s  %6s  %6s  %6s\n";
    printf("#\n#%74s%31s\n", "out-of-place", "in-place");
    printf(format, "#", "size", "count", "type", "redop", "root", "time", "algbw", "busbw",
           "#wrong", "time", "algbw", "busbw", "#wrong");
    printf(format, "#", "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)",
           "(GB/s)", "(GB/s)", "");
}

static void print_placement(const struct placement_row *placement)
{
    double microseconds = placement->seconds * MICROSECONDS_PER_SECOND;
    /* As in nccl-tests, a longer time has fewer decimals, so that it fits its column. */
    int decimal_count = microseconds < 100 ? 2 : microseconds < 1e4 ? 1 : 0;
    printf("  %7.*f  %6.2f  %6.2f", decimal_count, microseconds, placement->algbw,
           placement->busbw);
    if (placement->wrong_value_count == NOT_VERIFIED)
        printf("  %6s", "N/A");
    else
        printf("  %6" PRId64, placement->wrong_value_count);
}

static void print_row(const struct sweep_options *sweep, enum test test, int rank_count,
                      const struct sweep_row *row)
{
    int chunk_count = get_test(test)->is_chunked ? rank_count : 1;
    uint64_t element_count = row->transferred_bytes / sizeof(float) / (uint64_t)chunk_count;
    int root_rank = test == TEST_BROADCAST ? 0 : NO_ROOT_RANK;
    printf("%12" PRIu64 "  %12" PRIu64 "  %8s  %6s  %6d", row->transferred_bytes, element_count,
           "float", sweep_get_reduction_name(sweep), root_rank);
    print_placement(&row->out_of_place);
    print_placement(&row->in_place);
    putchar('\n');
    fflush(stdout);
}

static int64_t count_wrong_values(const struct sweep_table *table)
{
    int64_t wrong_value_count = 0;
    for (int i = 0; i < table->row_count; i++)
        wrong_value_count += MAX(table->rows[i].out_of_place.wrong_value_count, 0) +
                             MAX(table->rows[i].in_place.wrong_value_count, 0);
    return wrong_value_count;
}

static void print_footer(const struct sweep_table *table)
{
    double busbw_sum = 0;
    for (int i = 0; i < table->row_count; i++)
        busbw_sum += (table->rows[i].out_of_place.busbw + table->rows[i].in_place.busbw) / 2;
    int64_t wrong_value_count = count_wrong_values(table);
    printf("# Out of bounds values : %" PRId64 " %s\n# Avg bus bandwidth    : %g\n#\n",
           wrong_value_count, wrong_value_count > 0 ? "FAILED" : "OK",
           busbw_sum / table->row_count);
}

static enum exit_status report_failed_step(const struct sweep_step *step,
                                           const struct sweep_result *result)
{
    const struct trial_result *trial = &result->trial;
    log_error("%s at %s: %s: GPU %d: %s", outcome_names[trial->outcome],
              format_size(step->bytes).text, result->node_name, trial->local_gpu_index,
              or_empty(trial->detail));
    if (trial->outcome == OUTCOME_INCONCLUSIVE)
        return EXIT_STATUS_UNKNOWN;
    log_error("the node that reports a failure may be healthy; run without --collective to isolate "
              "the fault");
    return EXIT_STATUS_FAIL;
}

/* Appends the row of `step` to `table` if the step has succeeded. */
static enum exit_status receive_row(int runner_fd, const struct sweep_step *step,
                                    struct sweep_table *table)
{
    CLEANUP(sweep_result_free) struct sweep_result result = {};
    struct error error;
    if (!receive_message(runner_fd, &sweep_result_schema, &result, nullptr, INFINITY, &error)) {
        /* Otherwise the runner has exited, and the caller reports its wait status. */
        if (error.code == EBADMSG)
            log_error("cannot decode the runner's result: %s", error.message);
        return EXIT_STATUS_UNKNOWN;
    }
    if (result.trial.outcome != OUTCOME_OK)
        return report_failed_step(step, &result);
    *PUSH(table->rows, table->row_count) =
        compute_row(step, table->rank_count, result.trial.sweep_measurement);
    return EXIT_STATUS_PASS;
}

enum exit_status print_sweep_results(const struct sweep_options *sweep,
                                     const struct check_parameters *parameters,
                                     const struct sweep_header *header, int runner_fd, bool as_json)
{
    CLEANUP(sweep_table_free)
    struct sweep_table table = {
        .collective = sweep->collective,
        .rank_count = MAX(header->device_count, 1),
        .node_count = header->node_count,
    };
    if (!as_json)
        print_header(sweep, header);
    enum exit_status status = EXIT_STATUS_PASS;
    for (int i = 0; status == EXIT_STATUS_PASS && i < parameters->sweep_step_count; i++) {
        const struct sweep_step *step = &parameters->sweep_steps[i];
        status = receive_row(runner_fd, step, &table);
        if (status == EXIT_STATUS_PASS && !as_json)
            print_row(sweep, step->test, table.rank_count, &table.rows[i]);
    }
    table.is_complete = status == EXIT_STATUS_PASS;
    if (as_json)
        print_json(&sweep_table_schema, &table);
    else if (table.is_complete)
        print_footer(&table);
    return count_wrong_values(&table) > 0 ? EXIT_STATUS_FAIL : status;
}
