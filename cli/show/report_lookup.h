/* Finds the report of a job. */
#pragma once

#include "cli/show/loaded_report.h"
#include "cli/state/state_files.h"

/* In place of a restart count. */
enum { LATEST_ATTEMPT = -1 };

/* Loads from the directories of `query` the report of the job `job_id` after `restart_count`
 * restarts, or its LATEST_ATTEMPT. Unless `node_name` is null, only a report that flags that node
 * qualifies. `loaded` must be zeroed, and stays so on failure; the caller frees it. Fails if there
 * is no such report, or if the one to load is unreadable. Never queries Slurm. */
[[nodiscard]] bool find_stored_report(const struct state_query *query, uint32_t job_id,
                                      int restart_count, const char *node_name,
                                      struct loaded_report *loaded, struct error *error);

/* Like find_stored_report() without a node, but for the LATEST_ATTEMPT it falls back to the summary
 * in the job's AdminComment. */
[[nodiscard]] bool find_job_report(const struct state_query *query, uint32_t job_id,
                                   int restart_count, struct loaded_report *loaded,
                                   struct error *error);
