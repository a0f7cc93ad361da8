/* Prints the results of a sweep as the table of nccl-tests, or as JSON. */
#pragma once

#include "cli/command.h"
#include "cli/run/sweep.h"
#include "runner/protocol/runner_messages.h"

/* Receives from the socket `runner_fd` the result of each sweep step in `parameters`, up to the
 * first that has failed. Prints each as it arrives, or all at the end if `as_json`. `header` is the
 * runner's first message. Returns EXIT_STATUS_FAIL after a hang, an error or wrong data, and
 * EXIT_STATUS_UNKNOWN if a result is inconclusive or missing. */
enum exit_status print_sweep_results(const struct sweep_options *sweep,
                                     const struct check_parameters *parameters,
                                     const struct sweep_header *header, int runner_fd,
                                     bool as_json);
