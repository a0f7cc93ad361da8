/* The supervisor runs the gate, copies its output to a log, and kills it at its deadline, so that
 * the prolog or epilog ends even if the gate hangs. It is part of the plugin, so it never exits.
 *
 * The gate sets its deadline by writing a clock_now() value, as a raw double, to PARENT_FD. */
#pragma once

#include <stdint.h>

#include "common/log.h"

/* The gate's one argument. */
#define GATE_MODE_PROLOG "prolog"
#define GATE_MODE_RECOVER "recover" /* the prolog's gate has crashed or missed its deadline */
#define GATE_MODE_EPILOG "epilog"

struct supervisor {
    uint32_t job_id;
    const char *gate_path;
    /* Receives each line of the gate's output, without its newline and its level's prefix. */
    void (*log_line)(uint32_t job_id, enum log_level level, const char *line);
};

/* Removes the files of the job's previous attempt, and runs the gate. If that fails, logs why and
 * runs it once more in GATE_MODE_RECOVER. */
void supervise_prolog(const struct supervisor *supervisor);

/* Runs the gate if it has work in the epilog, and removes the job's files. Logs a failure. */
void supervise_epilog(const struct supervisor *supervisor);
