/* Fuzzes the parser of the files that EnvFile names. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/config/env_file.h"
#include "t/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The parser checks the type and mode of the file, so it must be a real one. */
    int fd = memfd_create("env", MFD_CLOEXEC);
    bool is_written = fchmod(fd, 0600) == 0 && write(fd, data, size) == (ssize_t)size;
    assert(is_written);
    CLEANUP(strings_free) struct strings entries = {}, assignments = {};
    strings_add(&entries, xformat("/proc/self/fd/%d", fd));
    struct error error;
    if (!expand_environment(&entries, &assignments, &error))
        assert_one_line(error.message);
    for (int i = 0; i < assignments.count; i++)
        assert(is_variable_assignment(assignments.items[i]));
    close(fd);
    return 0;
}
