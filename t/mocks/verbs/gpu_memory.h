/* Emulates GPUDirect RDMA: the GPU's copy engine moves the data through a pinned host buffer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The most that one copy moves */
enum { MAX_COPY_BYTES = 1 << 19 };

/* Prepares copies in the calling thread's CUDA context, which must be the same in every call.
 * Returns false if CUDA is missing or fails. */
[[nodiscard]] bool prepare_gpu_copies(void);

/* Copies `size` bytes of `data` to the GPU's `address`. Any thread may call this once
 * prepare_gpu_copies() has succeeded. Returns false if CUDA fails. */
[[nodiscard]] bool copy_to_gpu(uint64_t address, const char *data, size_t size);

/* Like copy_to_gpu(), but from `address` to `data`. */
[[nodiscard]] bool copy_from_gpu(char *data, uint64_t address, size_t size);
