/* One gate's part in a check, from the start of its workers to its node's history.
 *
 * All gates stay in their prologs while the leader acts, and receive the verdict afterwards. So a
 * job's tasks are blocked only after Slurm has stopped it, and a gate that crashes cannot lose
 * the job. */
#pragma once

#include "spank/gate/job_context.h"

/* Takes part in the check of `job`, as its leader or as a follower, and stores the result for the
 * plugin. If `is_recovering`, the previous gate of this prolog has crashed or been killed, and this
 * one measures nothing. May shorten the deadlines of `job`. Never fails: the verdict is then
 * unknown.
 *
 * Call it once. Threads that use `job` may outlive the call, so end the process with _exit(). */
void run_node_check(struct job_context *job, bool is_recovering);
