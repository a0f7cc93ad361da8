/* The standard output and error of a worker, to which NCCL writes its log. It is an in-memory file,
 * so a worker never blocks on it, and its content survives the worker. */
#pragma once

#include <sys/types.h>

#include "policy/analysis/nccl_log.h"

struct worker_log {
    int fd;            /* negative if there is no file */
    off_t parsed_size; /* bytes */
    struct nccl_log parsed;
};

#define NO_WORKER_LOG ((struct worker_log){.fd = -1})

/* Discards the file and the parsed content of `log`, and gives it an empty file. If that cannot be
 * created, `log->fd` is negative. */
void worker_log_reset(struct worker_log *log);

/* Parses the complete lines that have been appended to `log` since the last call. */
void worker_log_parse_new_lines(struct worker_log *log);

/* Returns the names, joined by "+", of the NICs through which `log` shows connections, or null if
 * they are unknown. The caller frees the string. */
char *worker_log_get_nic_names(const struct worker_log *log);
