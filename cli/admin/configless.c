/* Copies the configuration files that libslurm fetches from slurmctld. */
#include "cli/admin/configless.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "policy/config/slurm_conf.h"
#include "runner/protocol/job_state.h"
#include "spank/client/compat.h"

/* Static, because the exit handler removes it. */
static char temp_directory[] = "/tmp/nccl-check-conf.XXXXXX";

/* libslurm keeps each fetched file in a memfd that has the file's name. Copies the file that
 * `descriptor_path` links to if it is such a memfd. */
static void copy_fetched_file(const char *descriptor_path)
{
    char link_target[PATH_MAX] = "", name[NAME_MAX + 1];
    if (readlink(descriptor_path, link_target, sizeof link_target - 1) < 0 ||
        sscanf(link_target, "/memfd:%255[^ /]", name) != 1)
        return;
    AUTO_FREE char *text = nullptr;
    AUTO_FREE char *path = xformat("%s/%s", temp_directory, name);
    struct error error;
    if (!read_file(descriptor_path, SLURM_CONF_MAX_BYTES, &text, nullptr, &error) ||
        !replace_file(path, text, 0644, WRITE_CACHED, &error))
        log_warning("cannot copy %s from slurmctld: %s", name, error.message);
}

static void fetch_files_in_child(int, const void *)
{
    slurm_init(nullptr);
    CLEANUP(globfree) glob_t descriptors = {};
    glob("/proc/self/fd/*", 0, nullptr, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc; i++)
        copy_fetched_file(descriptors.gl_pathv[i]);
}

static void remove_temp_directory(void)
{
    remove_tree(temp_directory);
}

void fetch_missing_slurm_conf(void)
{
    if (getenv("SLURM_CONF") || access(slurm_conf_get_default_path(), F_OK) == 0 ||
        !mkdtemp(temp_directory))
        return;
    /* libslurm exits if it finds no controller, so it runs in a child. The exit handler is
     * registered afterwards, so that the child does not run it. */
    struct child_process child;
    struct error error;
    if (fork_child(&child, fetch_files_in_child, nullptr, &error))
        wait_for_child(&child, INFINITY);
    else
        log_warning("cannot fetch slurm.conf: %s", error.message);
    atexit(remove_temp_directory);
    AUTO_FREE char *path = xformat("%s/slurm.conf", temp_directory);
    /* srun reads the copy as JobUser, so the directory must be readable by all. */
    if (access(path, F_OK) == 0 && chmod(temp_directory, 0755) == 0)
        setenv("SLURM_CONF", path, true);
}
