/* Loads the thresholds that `nccl-check judge` checks a log against. */
#pragma once

#include "policy/nccl_tests/perf_report.h"

/* Sets the site, the threshold source and the ambiguity flag of `parameters` from the slurm.conf at
 * `conf_path`, for `partition`. Each of those two is null if the user gave none; if both are and
 * the default slurm.conf does not exist, there are no thresholds.
 *
 * Fails if the file has errors or lacks `partition`. It logs all errors but the last, which is in
 * `error`. */
[[nodiscard]] bool load_site_thresholds(struct perf_parameters *parameters, const char *conf_path,
                                        const char *partition, struct error *error);
