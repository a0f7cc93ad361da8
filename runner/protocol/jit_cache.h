/* CUDA's cache of the code that it compiles from PTX. An NCCL without machine code for the GPU
 * needs about a minute for that, so the cache outlives a check, whatever its verdict.
 *
 * It is local to the node, and not under StateDir, because CUDA locks it during every start. A
 * shared file system that hangs would then look like a hung driver. */
#pragma once

#include "common/alloc.h"
#include "common/subprocess.h"

#define JIT_CACHE_DIRECTORY "/var/cache/nccl-check"

/* As root: creates the directory `path` for `user` alone, unless it exists. A failure is ignored,
 * because the workers then run without a cache. */
void create_jit_cache_directory(const char *path, const struct user_credentials *user);

/* Returns the NAME=VALUE setting that makes CUDA use the cache at `path`. The workers execute the
 * cached code, so the setting disables the cache unless `path` is a directory, and not a link,
 * that this process's user owns and no other can write. The caller frees it. */
NEVER_NULL char *format_jit_cache_setting(const char *path);
