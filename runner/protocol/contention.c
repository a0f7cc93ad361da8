/* Finds other jobs by their steps' sockets. The kernel lists only those of live processes, so the
 * result cannot be stale, and it includes jobs that are not checked. */
#include "runner/protocol/contention.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "runner/protocol/job_state.h"

#define SOCKET_TABLE_PATH "/proc/net/unix"
#define DIGITS "0123456789"

enum { SOCKET_TABLE_MAX_BYTES = 64 << 20 };

bool has_foreign_step_socket(const char *socket_table, uint32_t job_id, const char *node_name)
{
    /* slurmstepd listens on SlurmdSpoolDir/NODE_JOB.STEP. */
    AUTO_FREE char *prefix = xformat("/%s_", node_name);
    for (const char *text = socket_table; (text = strstr(text, prefix)) != nullptr;) {
        text += strlen(prefix);
        const char *dot = text + strspn(text, DIGITS);
        if (dot > text && *dot == '.' && strspn(dot + 1, DIGITS) > 0 &&
            strtoul(text, nullptr, 10) != job_id)
            return true;
    }
    return false;
}

void record_check_overlap(uint32_t job_id)
{
    mknod(get_job_path(job_id, OVERLAP_FILE).text, S_IFREG | 0600, 0);
}

bool is_node_contended(uint32_t job_id, const char *node_name)
{
    if (access(get_job_path(job_id, OVERLAP_FILE).text, F_OK) == 0)
        return true;
    AUTO_FREE char *socket_table = nullptr;
    struct error ignored_error;
    return read_file(SOCKET_TABLE_PATH, SOCKET_TABLE_MAX_BYTES, &socket_table, nullptr,
                     &ignored_error) &&
           has_foreign_step_socket(socket_table, job_id, node_name);
}
