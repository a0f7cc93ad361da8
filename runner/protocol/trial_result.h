/* The result of one trial, as one worker measured it or merged over several workers. */
#pragma once

#include "common/schema.h"
#include "policy/model/check.h"

/* The durations of the operations of one step. */
struct step_samples {
    double seconds[MAX_SAMPLE_COUNT];
    int count; /* at least 1, and the same on every rank */
};

/* Writes a struct step_samples as a plain array of numbers, which keeps a response compact. */
extern const struct field_codec step_samples_codec;

/* The wrong_value_count of an operation whose output cannot be verified. */
enum { NOT_VERIFIED = -1 };

/* The timing of one sweep step with one buffer placement. */
struct placement_timing {
    double seconds;            /* mean duration of one operation */
    int64_t wrong_value_count; /* or NOT_VERIFIED */
};

struct sweep_measurement {
    struct placement_timing out_of_place, in_place;
};

extern const struct schema sweep_measurement_schema;

struct trial_result {
    enum outcome outcome;
    int local_gpu_index; /* of the worker that reported `outcome` */
    char *detail;        /* describes a failure, for display only; may be null */
    double duration_seconds;
    double setup_seconds;       /* as in struct trial */
    struct step_samples *steps; /* one for each completed step */
    int step_count;
    bool is_timed_out; /* as in struct trial, of the worker that reported `outcome` */
    struct sweep_measurement *sweep_measurement; /* of a completed sweep step; otherwise null */
};

extern const struct schema trial_result_schema;

/* Merges `member` into `merged`, which starts as a copy of the first member's result. `merged` gets
 * the outcome of higher precedence and the longer of each duration, and keeps only the steps that
 * both have completed. An outcome that only says that the time ran out has less precedence than any
 * other failure. Returns true if it has taken the outcome of `member`. */
bool trial_result_merge(struct trial_result *merged, const struct trial_result *member);

/* Frees all that `result` owns, and zeroes it. */
void trial_result_free(struct trial_result *result);
