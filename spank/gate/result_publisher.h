/* Delivers a report to the site and to the job's owner. */
#pragma once

#include "spank/gate/executor.h"

/* Returns the result of `report` for the plugin. It blocks no tasks. Its text is for the first
 * step if `is_from_srun`, and otherwise for the batch script. The caller frees it. */
struct job_result create_job_result(const struct report *report, bool is_from_srun);

/* Writes and logs the executor's report with the response and notes of `action`, writes the
 * AdminComment, and replaces the executor's `result`. If no task will print the text, sends it to
 * the job's output file or to srun. Logs its failures, and returns true. */
[[nodiscard]] action_handler execute_publish_response;

/* Like execute_publish_response(), for an attempt that no longer runs. The result blocks its tasks,
 * and the AdminComment is not written. */
[[nodiscard]] action_handler execute_publish_ended_attempt;

/* Writes and logs the executor's report, and replaces its `result`. Logs its failures, and returns
 * true. */
[[nodiscard]] action_handler execute_publish_epilog_report;
