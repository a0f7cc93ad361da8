/* The part of a report that lists what was measured. */
#pragma once

#include "policy/report/report.h"

/* Adds the results of the check of `analysis` to `report`, and sets its round count. A large job's
 * report omits some repeated trials: see docs/reports.md. */
void add_test_results(struct report *report, const struct check_analysis *analysis);
