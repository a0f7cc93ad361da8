/* Starts and kills nccl-check-discover. */
#include "spank/gate/switch_discovery.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#include "common/file.h"
#include "common/log.h"
#include "runner/protocol/job_state.h"

enum { SWITCH_CACHE_MAX_AGE_SECONDS = 600 };

static bool is_switch_cache_fresh(void)
{
    struct stat cache;
    return stat(SWITCH_CACHE_PATH, &cache) == 0 &&
           llabs(time(nullptr) - cache.st_mtime) < SWITCH_CACHE_MAX_AGE_SECONDS;
}

struct child_process start_switch_discovery(const struct job_context *job)
{
    struct child_process discovery = NO_CHILD_PROCESS;
    /* Our own jobs drain and resume nodes, often just after a cable has been moved. */
    if (!job->retest && !job->probe && is_switch_cache_fresh())
        return discovery;
    CLEANUP(close_fd) int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    char path[PATH_MAX];
    struct child_options options = {
        .path = get_sibling_path(nullptr, "nccl-check-discover", path),
        .environment = (char *[]){"PATH=/usr/local/sbin:/usr/sbin:/usr/bin:/sbin", nullptr},
        .output_fd = null_fd,
    };
    struct error error;
    if (!start_child(&discovery, &options, &error))
        log_warning("%s", error.message);
    return discovery;
}

void kill_switch_discovery(struct child_process *discovery)
{
    pid_t process_group_id = discovery->pid;
    /* The program creates the group before it has children. */
    if (process_group_id != 0)
        killpg(process_group_id, SIGKILL);
    kill_child(discovery, 0);
}
