/* Runs, times and verifies the workload of a test. All ranks of a communicator must make the same
 * calls. Errors are fatal, as in backend.h. */
#pragma once

#include "policy/plan/sampling.h"
#include "runner/protocol/steps.h"
#include "runner/protocol/trial_result.h"
#include "runner/worker/workload.h"

/* Creates the stream, the events and the pattern kernel. Call it once, with an open context. */
void init_measurement(void);

/* Grows the device buffers to hold steps of up to `bytes` on `communicator`. */
void reserve_buffers(const struct communicator *communicator, uint64_t bytes);

/* Blocks until all ranks of `communicator` have called it. */
void run_barrier(const struct communicator *communicator);

struct measurement_request {
    const struct communicator *communicator;
    struct step step;
    uint32_t seed; /* of the data pattern */
    /* The duration of one operation, extrapolated from the previous size; 0 if there is none. */
    double expected_seconds;
    uint64_t first_step_bytes; /* the size of the first step on this communicator */
    struct sampling_options sampling;
};

struct step_measurement {
    struct step_samples samples;
    uint64_t wrong_value_count; /* over all samples */
    double connect_seconds; /* that enqueuing the first sample took, which is when NCCL connects */
};

/* Times and verifies operations of `request`, each on its own: the step's sample_count for a
 * warm-up size, and otherwise as many as choose_sample_count() says. The buffers must have been
 * reserved. */
struct step_measurement measure_step(const struct measurement_request *request);

/* Measures `step` on `communicator` as nccl-tests does, out of place and then in place: it verifies
 * one operation, and times others back to back. `seed` selects the data pattern. The buffers must
 * have been reserved. */
struct sweep_measurement measure_sweep_step(const struct communicator *communicator,
                                            const struct sweep_step *step, uint32_t seed);
