/* Operations on the resolved settings of a job. */
#include "policy/config/settings.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Compensates for binary rounding, so that 29% of 100 nodes is 29 and not 28. */
static constexpr double ROUNDING_EPSILON = 1e-9;

const char *const action_mode_names[] = {"drain", "report", nullptr};
const char *const epilog_mode_names[] = {"off", "failed", "always", nullptr};

int settings_get_max_drain_count(const struct settings *settings, int partition_node_count)
{
    const struct drain_limit *limit = &settings->max_drain;
    if (limit->fraction <= 0)
        return limit->count;
    int count = (int)(limit->fraction * partition_node_count + ROUNDING_EPSILON);
    return MAX(count, 1);
}

bool validate_on_drain_program(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(error, "it must belong to root, and only root may write it");
    if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return error_set(error, "it is not executable");
    return true;
}
