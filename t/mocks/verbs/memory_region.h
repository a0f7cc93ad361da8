/* Registered memory, of the host or of a GPU. */
#pragma once

#include <infiniband/verbs.h>

/* Copies `size` bytes of `data`, at most MAX_COPY_BYTES, to `address`. Returns false, and copies
 * nothing, unless `domain` has a region with `key` that covers them and allows remote writes. */
[[nodiscard]] bool write_to_region(const struct ibv_pd *domain, uint32_t key, uint64_t address,
                                   const char *data, size_t size);

/* Like write_to_region(), but from `address` to `data`, which any region allows. */
[[nodiscard]] bool read_from_region(const struct ibv_pd *domain, uint32_t key, uint64_t address,
                                    char *data, size_t size);
