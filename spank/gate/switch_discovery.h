/* Refreshes the switch cache beside a check. Nothing waits for it. */
#pragma once

#include "common/subprocess.h"
#include "spank/gate/job_context.h"

/* Starts nccl-check-discover if the cache is missing or has expired, or if `job` is a retest job or
 * a probe job. Otherwise, and after logging a failure, returns NO_CHILD_PROCESS. */
struct child_process start_switch_discovery(const struct job_context *job);

/* Kills `discovery`, which may be NO_CHILD_PROCESS, with its own children. Does not wait. */
void kill_switch_discovery(struct child_process *discovery);
