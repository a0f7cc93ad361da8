/* The probe jobs with which `nccl-check calibrate` measures the nodes of one hardware type. */
#pragma once

#include "cli/admin/calibrate_output.h"
#include "cli/admin/context.h"

struct calibrate_options {
    const char *partition;
    int max_node_count; /* of each hardware type */
    uint64_t bytes;     /* the size of all tests; 0 chooses each from a first, small check */
};

/* Measures `idle_nodes`, which is not empty and has one hardware type, with `options` in the
 * cluster of `context`, and logs its progress. Fills the zeroed `result`, also on failure. Returns
 * EXIT_STATUS_PASS if there are thresholds, and otherwise the command's status for the error. */
[[nodiscard]] enum exit_status calibrate_nodes(const struct admin_context *context,
                                               const struct calibrate_options *options,
                                               const struct strings *idle_nodes,
                                               struct hardware_calibration *result);
