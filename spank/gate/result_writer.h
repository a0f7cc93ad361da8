/* Stores a check's result: in the job's AdminComment, the report files, the job's output file and
 * the node's history. No failure here affects the job. Files are written without root's rights. */
#pragma once

#include "policy/action/job_comment.h"
#include "policy/history/history.h"
#include "spank/gate/controller_state.h"

/* Puts `comment` in the AdminComment of the job of `controller`, which must have the job's record,
 * and leaves the site's text there. Does nothing under SlurmComments=no. Waits for at most 0.3 s,
 * and logs a failure. */
void write_job_comment(const struct controller_state *controller,
                       const struct job_comment *comment);

/* Writes `report` to the file that the job of `controller` asked for, if any, and to StateDir. If
 * the first fails, adds a note to `report`; if the second does, logs that. */
void write_reports(const struct controller_state *controller, struct report *report);

/* Returns the path of the report of `job` in StateDir. The caller frees it. */
NEVER_NULL char *format_site_report_path(const struct job_context *job);

/* Appends `entry` to the history of this node of `job`, and rewrites its metrics and switches.
 * Gives up at `deadline`, a clock_now() value. Logs a failure. */
void write_node_history(const struct job_context *job, const struct history_entry *entry,
                        double deadline);

/* Appends `text` and a newline to the error output file of the batch job of `controller`, which
 * will not run and so prints nothing itself. Ignores a failure. */
void append_to_job_output(const struct controller_state *controller, const char *text);
