/* What calibrate, doctor, scan and recheck ask of the check in their probe job. It travels in
 * PROBE_VARIABLE. */
#pragma once

#include "policy/model/threshold.h"

struct probe_request {
    bool may_drain; /* otherwise the check only measures */
    /* Null: the site's. Otherwise these replace them, and baselines and MaxAge do not apply. */
    struct threshold_list *thresholds;
};

/* Returns `request` as the value of PROBE_VARIABLE. The caller frees it. */
NEVER_NULL char *format_probe_request(const struct probe_request *request);

/* Parses `text` into `request`, which the caller frees. On failure `request` is zeroed. */
[[nodiscard]] bool parse_probe_request(const char *text, struct probe_request *request,
                                       struct error *error);

/* Frees the thresholds of a parsed `request`, and zeroes it. */
void probe_request_free(struct probe_request *request);
