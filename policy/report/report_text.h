/* The lines that a job's owner sees of a report. */
#pragma once

#include "policy/report/report.h"

/* Returns the static text that follows a node's name to describe `action`, such as "drained". It is
 * "" for APPLIED_ACTION_NONE. */
const char *get_applied_action_text(enum applied_action action);

/* Returns the verdict of `report` in one line: "FAIL n[1-4]: " and its summary. The caller frees
 * it. */
NEVER_NULL char *format_report_headline(const struct report *report);

/* Returns the headline, flagged nodes, findings and notes of `report`, without a final newline.
 * Each line starts with "nccl-check: " and has no control character. The caller frees the text. */
NEVER_NULL char *format_report_lines(const struct report *report);
