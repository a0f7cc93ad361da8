/* Reads this node's baselines in a thread, because StateDir may be on a file system that hangs. A
 * process can do this once. */
#pragma once

#include "policy/history/baseline_summary.h"

/* Starts to read the baselines of `node_name` under `state_dir`, and copies both strings. If
 * `state_dir` is null, there are no baselines. */
void start_baseline_loader(const char *state_dir, const char *node_name);

/* Waits up to one second for the read to end, and returns the baselines. They are empty after a
 * timeout or an error, and the check then runs without. Unless `uses_baselines`, the summary has
 * only the node's prior results. The caller frees it. */
struct baseline_summary collect_loaded_baselines(bool uses_baselines);
