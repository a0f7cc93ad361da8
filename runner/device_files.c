/* The thread that opens the GPUs' device files. */
#include "runner/device_files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "common/alloc.h"
#include "common/clock.h"

/* After a boot, the files may not exist until a worker's first CUDA call has created them. */
static constexpr double CREATION_POLL_SECONDS = 0.5;

/* Takes ownership of `argument`, an allocated struct strings. */
static void *open_device_files(void *argument)
{
    AUTO_FREE struct strings *paths = argument;
    for (int i = 0; i < paths->count; i++)
        while (open(paths->items[i], O_RDWR | O_CLOEXEC) < 0 && errno == ENOENT)
            sleep_seconds(CREATION_POLL_SECONDS);
    strings_free(paths);
    return nullptr;
}

void hold_device_files(const char *prefix, const struct strings *gpu_indexes)
{
    struct strings *paths = xcalloc(1, sizeof *paths);
    for (int i = 0; i < gpu_indexes->count; i++)
        strings_add(paths, xformat("%s%s", prefix, gpu_indexes->items[i]));
    pthread_t thread;
    if (pthread_create(&thread, nullptr, open_device_files, paths) == 0) {
        pthread_detach(thread);
    } else {
        strings_free(paths);
        free(paths);
    }
}
