/* The environment of a worker. In rising precedence it has our defaults, the site's Env, and the
 * settings that the check depends on. */
#pragma once

#include "common/string_list.h"
#include "policy/model/check.h"

/* What the workers of one node have in common. It owns none of its strings. */
struct worker_config {
    const char *node_name;
    /* Slurm's index of each of the job's GPUs. A position in it is a local GPU index. */
    struct strings gpu_indexes;
    /* NAME=VALUE settings, in which %n stands for the node's name, %g for Slurm's index of the GPU
     * and %% for a percent sign. A NAME without a value removes the variable. */
    struct strings environment;
    bool is_confined; /* a cgroup hides the other GPUs, so the driver numbers the job's from 0 */
    const char *jit_cache_setting; /* from format_jit_cache_setting(); null for CUDA's default */
};

/* The settings that differ between the starts of one check. NCCL reads them once in a process. */
struct start_options {
    enum nccl_feature disabled_feature;
    /* If false, NCCL uses the NICs even between the nodes of one NVLink clique. */
    bool uses_multi_node_nvlink;
};

/* Returns the index that the driver gives the GPU at `local_gpu_index` in `config`. */
int get_driver_gpu_index(const struct worker_config *config, int local_gpu_index);

/* Returns the whole environment of the worker for the GPU at `local_gpu_index` in `config`, with
 * `options`. Its last item is null, as execve() requires. The caller frees it. */
struct strings build_worker_environment(const struct worker_config *config, int local_gpu_index,
                                        struct start_options options);

/* Returns true if the Env in `config` keeps NCCL from using NVLink between nodes. */
bool is_multi_node_nvlink_disabled(const struct worker_config *config);

/* Returns the CUDA device index for the worker that has `environment`, a result of
 * build_worker_environment(). That is `local_gpu_index`, or 0 if only one GPU is visible. */
int get_worker_device_index(const struct strings *environment, int local_gpu_index);
