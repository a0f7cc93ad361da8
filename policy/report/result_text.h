/* Formats results for users and administrators. The caller frees each returned string. In each
 * function, `trial` and `result` belong to `check`, and `result` must have a failed trial. */
#pragma once

#include "policy/analysis/stage_analysis.h"

/* Returns the value of each collective at its largest size:
 * "allreduce 342 GB/s (min 300), alltoall 61 GB/s (min 52)". */
char *format_pass_summary(const struct check *check);

/* Returns the summary for a missed `user_threshold`: "allreduce 46 GB/s (requested min 100)". */
char *format_user_threshold_failure(const struct check *check);

/* Returns the summary for the failure in `result`: "rail 21 GB/s (min 42)". */
char *format_node_failure(const struct check *check, const struct node_result *result);

/* Returns the summary for the failed `trial`, with its nodes unless they are the whole job:
 * "alltoall hangs at 64M among n1, n2 and n3". */
char *format_group_failure(const struct check *check, const struct trial *trial);

/* Returns the summary for `trial`, a slow trial of a rail across two switches:
 * "rail 14 GB/s (min 42) between n1 on switch s1 and n5 on switch s2". */
char *format_crossing_failure(const struct check *check, const struct trial *trial);

/* Returns the error of `trial` after the node and GPU that reported it, if they are known:
 * "n2: GPU 0: cannot load libnccl.so.2". */
char *format_trial_error(const struct check *check, const struct trial *trial);

/* Returns the same as format_trial_error(), without the node. */
char *format_trial_error_without_node(const struct check *check, const struct trial *trial);

/* Returns a short reason to drain `node_index` for `result`: "rail 5 (mlx5_5) 21 < 42 GB/s".
 * `nic_name` may be null. */
char *format_drain_reason(const struct check *check, int node_index,
                          const struct node_result *result, const char *nic_name);

/* Returns the evidence in `result` against `node_index`; `reference_peers` has node names, and may
 * be empty: "GPU 5 via mlx5_5 measured 21 GB/s with n4 and n1, which passed with others; peer
 * median 46 (min 42)". */
char *format_node_evidence(const struct check *check, int node_index,
                           const struct node_result *result, const struct strings *reference_peers);

/* Returns `names` as "n1, n2 and n3". A long list ends with "and N more". */
char *format_name_list(const struct strings *names);
