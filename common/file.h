/* Reading and writing whole files. Nothing here exits, so the plugin may use it. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "common/error.h"

/* Reads the file at `path` into `*text`, with a NUL after it, which the caller frees. Sets `*size`
 * to its length unless `size` is null. Fails with code EFBIG if the file has over `max_bytes`, and
 * with ENOENT if it does not exist. */
[[nodiscard]] bool read_file(const char *path, size_t max_bytes, char **text, size_t *size,
                             struct error *error);

/* Reads the rest of `file` as read_file() does. `name` stands for it in the error message. */
[[nodiscard]] bool read_stream(FILE *file, const char *name, size_t max_bytes, char **text,
                               size_t *size, struct error *error);

/* Writes all of `text` to `fd`. On failure a part may have been written. */
[[nodiscard]] bool write_text(int fd, const char *text, struct error *error);

enum write_mode {
    WRITE_CACHED,
    /* The content is on disk before the rename, so it survives a power cut. The temporary file is
     * always PATH.draft, so that killed writers leave at most one; the caller must hold a lock. */
    WRITE_SYNCED,
};

/* Replaces the file at `path` with one that has `text` and `permissions`, by way of a temporary
 * file beside it. Readers see the old content or the new, and on failure the old remains. */
[[nodiscard]] bool replace_file(const char *path, const char *text, mode_t permissions,
                                enum write_mode mode, struct error *error);

/* Closes `*fd` unless it is negative, and sets it to -1. For CLEANUP(). */
void close_fd(int *fd);

/* Closes `*file` unless it is null, and sets it to null. For CLEANUP(). */
void close_file(FILE **file);
