/* The options of a sweep, which times one collective at a series of sizes. They are those of
 * nccl-tests. */
#pragma once

#include "policy/nccl_tests/run.h"
#include "runner/protocol/check_parameters.h"

struct sweep_options {
    enum collective collective; /* COLLECTIVE_UNKNOWN: run a check instead of a sweep */
    uint64_t min_bytes, max_bytes;
    uint64_t increment_bytes; /* between sizes, if `size_factor` is 1 */
    int size_factor;
    int iteration_count, warmup_count;
};

#define DEFAULT_SWEEP                                                                              \
    ((struct sweep_options){.min_bytes = 32 << 20,                                                 \
                            .max_bytes = 32 << 20,                                                 \
                            .increment_bytes = 1 << 20,                                            \
                            .size_factor = 1,                                                      \
                            .iteration_count = 20,                                                 \
                            .warmup_count = 1})

/* Parses `text` as the value of the option with the short name `option` into `sweep`. Any name but
 * b, e, i, f, n and w stands for --collective. On failure `error` describes the valid values. */
[[nodiscard]] bool sweep_parse_option(struct sweep_options *sweep, int option, const char *text,
                                      struct error *error);

/* Fails if the options in `sweep` give no size or too many. */
[[nodiscard]] bool sweep_validate(const struct sweep_options *sweep, struct error *error);

/* Appends a step for each size of `sweep`, which must be valid, to `parameters`. */
void sweep_add_steps(const struct sweep_options *sweep, struct check_parameters *parameters);

/* Returns the static text that nccl-tests prints in its redop column for the collective of `sweep`.
 */
const char *sweep_get_reduction_name(const struct sweep_options *sweep);
