/* Moves the gate, and thereby its later children, out of the limits that it has inherited. */
#pragma once

#include "common/error.h"

/* Moves this process to the root of each mounted cgroup hierarchy. If that fails for one, it
 * continues with the others, and `error` is about the last. */
[[nodiscard]] bool leave_cgroups(struct error *error);

/* Lifts the limits of CoreSpecCount, CpuSpecList and MemSpecLimit, which slurmd applies to itself
 * with cgroups or a CPU affinity. They are meant for daemons: NCCL has a polling thread for each
 * GPU, which would share a few cores and measure a low bandwidth. Logs a warning on failure. */
void leave_specialized_resources(void);
