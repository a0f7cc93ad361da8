/* Plans retries of hard failures, each with one NCCL feature disabled. A retry can select the cause
 * in a verdict, but never changes a node's status. Each function overwrites `round`, which must
 * have no groups, and leaves it without groups if no retry remains. */
#pragma once

#include "policy/analysis/check_analysis.h"

/* Plans a retry of the failed collective of `analysis` with the Ring algorithm and the Simple
 * protocol in place of NCCL's own choice, if its nodes have different GPU models. */
void plan_tuning_retry(const struct check_analysis *analysis, struct round *round);

/* Plans the next retry for the nodes of `analysis` that have hard failures: the intra-node test
 * without NVLS and then without P2P, and rails without GPUDirect RDMA. */
void plan_feature_retries(const struct check_analysis *analysis, struct round *round);
