/* Creates and validates the directory of CUDA's JIT cache. */
#include "runner/protocol/jit_cache.h"

#include <sys/stat.h>
#include <unistd.h>

void create_jit_cache_directory(const char *path, const struct user_credentials *user)
{
    if (mkdir(path, S_IRWXU) == 0 && lchown(path, user->uid, user->gid) != 0)
        rmdir(path);
}

char *format_jit_cache_setting(const char *path)
{
    struct stat status;
    bool is_private = lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
                      status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_private ? xformat("CUDA_CACHE_PATH=%s", path) : xstrdup("CUDA_CACHE_DISABLE=1");
}
