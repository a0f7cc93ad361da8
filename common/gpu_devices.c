/* Inspects the NVIDIA driver's files in /proc and /dev. */
#include "common/gpu_devices.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

/* One directory for each GPU, named by its PCI address. */
#define GPU_DIRECTORY_PATTERN "/proc/driver/nvidia/gpus/*"
#define MINOR_NUMBER_LABEL "Device Minor:"

enum { MAX_INFORMATION_FILE_BYTES = 4096 };

struct strings list_installed_gpus(void)
{
    struct strings gpu_indexes = {};
    CLEANUP(globfree) glob_t paths = {};
    glob(GPU_DIRECTORY_PATTERN, GLOB_NOSORT, nullptr, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        strings_add(&gpu_indexes, xformat("%zu", i));
    return gpu_indexes;
}

bool are_gpus_in_pci_order(void)
{
    CLEANUP(globfree) glob_t paths = {};
    glob(GPU_DIRECTORY_PATTERN "/information", 0, nullptr, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        AUTO_FREE char *text = nullptr;
        struct error ignored;
        if (!read_file(paths.gl_pathv[i], MAX_INFORMATION_FILE_BYTES, &text, nullptr, &ignored))
            continue;
        const char *label = strstr(text, MINOR_NUMBER_LABEL);
        if (label && strtoul(label + strlen(MINOR_NUMBER_LABEL), nullptr, 10) != i)
            return false;
    }
    return true;
}

bool are_gpus_hidden_by_cgroup(void)
{
    CLEANUP(globfree) glob_t paths = {};
    glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &paths);
    /* File permissions would give EACCES. */
    for (size_t i = 0; i < paths.gl_pathc; i++)
        if (access(paths.gl_pathv[i], R_OK) != 0 && errno == EPERM)
            return true;
    return false;
}
