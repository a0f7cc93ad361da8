/* Parses the options of a sweep, and expands them to steps. */
#include "cli/run/sweep.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_SIZE_COUNT = 10000, MAX_OPTION_VALUE = 1000000 };

/* The collectives that a sweep supports, by enum collective. */
static const struct {
    enum test test;
    const char *reduction_name;
} supported_collectives[] = {
    [COLLECTIVE_ALL_REDUCE] = {TEST_ALLREDUCE, "sum"},
    [COLLECTIVE_ALLTOALL] = {TEST_ALLTOALL, "none"},
    [COLLECTIVE_ALL_GATHER] = {TEST_ALL_GATHER, "none"},
    [COLLECTIVE_REDUCE_SCATTER] = {TEST_REDUCE_SCATTER, "sum"},
    [COLLECTIVE_BROADCAST] = {TEST_BROADCAST, "none"},
    [COLLECTIVE_SENDRECV] = {TEST_SENDRECV, "sum"},
};

[[nodiscard]] static bool parse_bounded_count(const char *text, int min_count, int *count,
                                              struct error *error)
{
    return (parse_count(text, count, error) && *count >= min_count && *count <= MAX_OPTION_VALUE) ||
           error_set(error, "give a number from %d to %d", min_count, MAX_OPTION_VALUE);
}

[[nodiscard]] static bool parse_collective(const char *text, enum collective *collective,
                                           struct error *error)
{
    *collective = find_collective(text, strlen(text));
    return (*collective != COLLECTIVE_UNKNOWN && *collective < COUNT_OF(supported_collectives)) ||
           error_set(error,
                     "give allreduce, alltoall, all_gather, reduce_scatter, broadcast or sendrecv");
}

bool sweep_parse_option(struct sweep_options *sweep, int option, const char *text,
                        struct error *error)
{
    switch (option) {
    case 'b':
        return parse_byte_count(text, &sweep->min_bytes, error);
    case 'e':
        return parse_byte_count(text, &sweep->max_bytes, error);
    case 'i':
        return parse_byte_count(text, &sweep->increment_bytes, error);
    case 'f':
        return parse_bounded_count(text, 1, &sweep->size_factor, error);
    case 'n':
        return parse_bounded_count(text, 1, &sweep->iteration_count, error);
    case 'w':
        return parse_bounded_count(text, 0, &sweep->warmup_count, error);
    default:
        return parse_collective(text, &sweep->collective, error);
    }
}

bool sweep_validate(const struct sweep_options *sweep, struct error *error)
{
    if (sweep->min_bytes > sweep->max_bytes)
        return error_set(error, "-b %s is larger than -e %s; the default of each is 32M",
                         format_size(sweep->min_bytes).text, format_size(sweep->max_bytes).text);
    if (sweep->size_factor == 1 &&
        (sweep->max_bytes - sweep->min_bytes) / sweep->increment_bytes >= MAX_SIZE_COUNT)
        return error_set(
            error, "the sweep has over %d sizes; give a factor with -f, or a larger step with -i",
            MAX_SIZE_COUNT);
    return true;
}

static uint64_t get_next_size(const struct sweep_options *sweep, uint64_t bytes)
{
    return sweep->size_factor > 1 ? bytes * (uint64_t)sweep->size_factor
                                  : bytes + sweep->increment_bytes;
}

void sweep_add_steps(const struct sweep_options *sweep, struct check_parameters *parameters)
{
    for (uint64_t bytes = sweep->min_bytes; bytes <= sweep->max_bytes;
         bytes = get_next_size(sweep, bytes))
        *PUSH(parameters->sweep_steps, parameters->sweep_step_count) = (struct sweep_step){
            .test = supported_collectives[sweep->collective].test,
            .bytes = MAX(bytes / sizeof(float), 1) * sizeof(float),
            .iteration_count = sweep->iteration_count,
            .warmup_count = sweep->warmup_count,
        };
}

const char *sweep_get_reduction_name(const struct sweep_options *sweep)
{
    return supported_collectives[sweep->collective].reduction_name;
}
