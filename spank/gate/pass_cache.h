/* The cache behind MaxAge: the latest pass of each GPU of this node, which lets later jobs skip
 * their checks. It is one file for each GPU in PASS_CACHE_DIRECTORY, so a reboot clears it. */
#pragma once

#include "spank/gate/job_context.h"

/* Returns true if `job` may skip its check as far as this node is concerned: within MaxAge, each of
 * its GPUs here has passed a check at least as thorough. An unreadable entry is a miss. */
bool has_cached_pass(const struct job_context *job);

/* Records a pass for each GPU of `job`, unless MaxAge is off or this is an epilog. Logs a
 * failure. */
void update_pass_cache(const struct job_context *job);

/* Removes the entries of all GPUs of this node. */
void clear_pass_cache(void);
