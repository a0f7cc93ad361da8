/* The handlers of the actions on retest jobs. executor.h has their signature. Each fails if an RPC
 * does. */
#pragma once

#include "spank/gate/executor.h"

/* Submits the retest job that `action` describes, under a preemption guard where one is needed.
 * Needs the executor's node table. If Slurm refuses the job, fails with Slurm's reason and ends the
 * guard. */
[[nodiscard]] action_handler execute_submit_retest_job;

/* Fails, with the reason, if the retest job of `action->node_name` cannot run. The job must be
 * among the executor's retest jobs. */
[[nodiscard]] action_handler execute_verify_retest_job;

/* Cancels those of the executor's retest jobs that are pending for `action->node_name`. */
[[nodiscard]] action_handler execute_cancel_retest_jobs;

/* Calls refresh_retest_dependencies(), after the checked job has been requeued. */
[[nodiscard]] action_handler execute_refresh_retest_dependencies;

/* Ends the reservation of the checked job, which must be a preemption guard. */
[[nodiscard]] action_handler execute_end_preemption_guard;
