/* Reads a worker's NCCL log incrementally. */
#include "runner/worker_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"

/* A longer line is parsed in pieces. */
enum { READ_BUFFER_BYTES = 1 << 16 };

void worker_log_reset(struct worker_log *log)
{
    close_fd(&log->fd);
    nccl_log_free(&log->parsed);
    log->parsed_size = 0;
    log->fd = memfd_create("nccl-check-log", MFD_CLOEXEC);
    if (log->fd >= 0)
        fcntl(log->fd, F_SETFL, O_APPEND);
}

void worker_log_parse_new_lines(struct worker_log *log)
{
    char text[READ_BUFFER_BYTES];
    ssize_t read_size;
    while ((read_size = pread(log->fd, text, sizeof text - 1, log->parsed_size)) > 0) {
        const char *last_newline = memrchr(text, '\n', (size_t)read_size);
        if (!last_newline && read_size < (ssize_t)sizeof text - 1)
            return;
        size_t length = last_newline ? (size_t)(last_newline - text) + 1 : (size_t)read_size;
        text[length] = '\0';
        nccl_log_parse_text(&log->parsed, text);
        log->parsed_size += (off_t)length;
    }
}

char *worker_log_get_nic_names(const struct worker_log *log)
{
    if (log->parsed.used_nics.count > 0)
        return strings_join(&log->parsed.used_nics, "+");
    /* NCCL logs no route if the connection fails, but a single NIC must have been the one. */
    return log->parsed.devices.count == 1 ? xstrdup(log->parsed.devices.items[0]) : nullptr;
}
