/* Resets the gate's cgroups and CPU affinity. */
#include "spank/gate/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>

#include "common/file.h"
#include "common/log.h"
#include "common/string_util.h"

[[nodiscard]] static bool join_root_cgroup(const char *mount_point, struct error *error)
{
    AUTO_FREE char *path = xformat("%s/cgroup.procs", mount_point);
    CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    /* The mount table also lists hierarchies that a later mount hides. */
    if (fd < 0)
        return errno == ENOENT || error_set_code(error, errno, "cannot open %s", path);
    return write_text(fd, "0", error) || error_wrap(error, "%s", path);
}

bool leave_cgroups(struct error *error)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return error_set_code(error, errno, "cannot open /proc/self/mounts");
    bool has_left_all = true;
    for (const struct mntent *mount; (mount = getmntent(mounts)) != nullptr;)
        if (starts_with(mount->mnt_type, "cgroup") && !join_root_cgroup(mount->mnt_dir, error))
            has_left_all = false;
    endmntent(mounts);
    return has_left_all;
}

void leave_specialized_resources(void)
{
    struct error error;
    if (!leave_cgroups(&error))
        log_warning("the check may be limited to slurmd's CPUs and memory: %s", error.message);
    /* The kernel ignores CPUs that do not exist or that the cpuset lacks. */
    cpu_set_t all_cpus;
    memset(&all_cpus, 0xff, sizeof all_cpus);
    if (sched_setaffinity(0, sizeof all_cpus, &all_cpus) != 0)
        log_warning("the check is limited to slurmd's CPUs: sched_setaffinity: %s",
                    strerror(errno));
}
