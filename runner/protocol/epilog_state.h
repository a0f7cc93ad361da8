/* What the prolog saves for the epilog, to which Slurm passes fewer variables. */
#pragma once

#include <stdint.h>

#include "common/schema.h"

struct epilog_state {
    char *partition;
    int restart_count;
    int node_count;      /* of the whole job */
    struct strings gpus; /* Slurm's indexes of the job's GPUs on this node */
};

extern const struct schema epilog_state_schema;

/* Stores `state` in the directory of job `job_id`, which it creates if necessary. */
[[nodiscard]] bool write_epilog_state(uint32_t job_id, const struct epilog_state *state,
                                      struct error *error);

/* Reads the state of job `job_id` into `state`, which the caller frees. On failure `state` is
 * zeroed; the error's code is ENOENT if the prolog has saved none. */
[[nodiscard]] bool read_epilog_state(uint32_t job_id, struct epilog_state *state,
                                     struct error *error);

/* Frees all that a `state` from read_epilog_state() owns, and zeroes it. */
void epilog_state_free(struct epilog_state *state);
