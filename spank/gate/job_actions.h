/* The handlers of the actions that change the checked job. executor.h has their signature. Each
 * needs the job's record, and fails if its RPC does. */
#pragma once

#include "spank/gate/executor.h"

/* Shrinks the job to `action->nodes`, sets the executor's `remaining_nodes`, and adds a note to its
 * report. Also logs a failure. */
[[nodiscard]] action_handler execute_shrink_job;

/* Requeues the job, unless it has ended. */
[[nodiscard]] action_handler execute_requeue_job;

/* Ends the job so that sbatch --wait, srun and salloc exit with a failure status. */
[[nodiscard]] action_handler execute_cancel_job;

/* Sets the ExcNodeList of the requeued job to `action->nodes` unless that is empty, and lets it
 * restart early where that is safe. Sends no RPC if neither applies. */
[[nodiscard]] action_handler execute_prepare_next_attempt;

/* Sets the time limit of the job to `action->time_limit_minutes`. */
[[nodiscard]] action_handler execute_set_time_limit;
