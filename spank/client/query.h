/* Read-only queries for commands that must also work without Slurm, such as `nccl-check show`. Each
 * uses the cluster of the file `slurm_conf_path`, and needs no slurm_init(). Each fails if that
 * file cannot be read, or if Slurm does not respond within 15 seconds. */
#pragma once

#include <stdint.h>

#include "policy/action/job_comment.h"

/* Overwrites `comment` with nccl-check's part of the AdminComment of the job `job_id`, from
 * slurmctld or else from accounting. The caller frees it. Also fails if the job has none; on
 * failure `comment` is unchanged. */
[[nodiscard]] bool query_job_comment(const char *slurm_conf_path, uint32_t job_id,
                                     struct job_comment *comment, struct error *error);

/* Sets `*reason` to the drain Reason of the node `node_name`. The caller frees it. Also fails if
 * the node has no Reason from nccl-check; on failure `*reason` is unchanged. */
[[nodiscard]] bool query_drain_reason(const char *slurm_conf_path, const char *node_name,
                                      char **reason, struct error *error);
