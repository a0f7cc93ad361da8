/* Creates reports. The caller frees each with report_free(). */
#pragma once

#include "policy/report/report.h"

/* Returns the report of `check`, for which the planner has no further round. It has a timeline, but
 * no header. */
struct report create_check_report(const struct check *check);

/* Returns a report without results, for a check that was skipped or could not run. It has `verdict`
 * and a copy of `summary`. */
struct report create_empty_report(enum verdict_kind verdict, const char *summary);

/* Returns a copy of the text of `cause`. The struct that it is stored in owns the strings. */
struct cause_text create_cause_text(const struct cause *cause);
