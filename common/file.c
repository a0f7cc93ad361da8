#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INITIAL_READ_BYTES = 64 << 10 };

bool read_stream(FILE *file, const char *name, size_t max_bytes, char **text, size_t *size,
                 struct error *error)
{
    char *buffer = nullptr;
    size_t length = 0;
    int code = 0;
    *text = nullptr;
    for (size_t capacity = INITIAL_READ_BYTES; code == 0; capacity *= 2) {
        char *new_buffer = realloc(buffer, capacity + 1);
        if (!new_buffer) {
            code = ENOMEM;
            break;
        }
        buffer = new_buffer;
        length += fread(buffer + length, 1, capacity - length, file);
        if (length > max_bytes) {
            code = EFBIG;
        } else if (ferror(file)) {
            code = errno ? errno : EIO;
        } else if (length < capacity) {
            buffer[length] = '\0';
            *text = buffer;
            if (size)
                *size = length;
            return true;
        }
    }
    free(buffer);
    return error_set_code(error, code, "cannot read %s", name);
}

bool read_file(const char *path, size_t max_bytes, char **text, size_t *size, struct error *error)
{
    *text = nullptr;
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_code(error, errno, "cannot read %s", path);
    bool is_read = read_stream(file, path, max_bytes, text, size, error);
    fclose(file);
    return is_read;
}

bool write_text(int fd, const char *text, struct error *error)
{
    for (size_t remaining_bytes = strlen(text); remaining_bytes > 0;) {
        ssize_t written_bytes = write(fd, text, remaining_bytes);
        if (written_bytes < 0)
            return error_set_code(error, errno, "write");
        text += written_bytes;
        remaining_bytes -= (size_t)written_bytes;
    }
    return true;
}

/* Creates the temporary file for `path`, and stores its name in `temp_path`. Returns its
 * descriptor, or -1 with errno set. */
static int create_temp_file(const char *path, enum write_mode mode, char temp_path[static PATH_MAX])
{
    const char *suffix = mode == WRITE_SYNCED ? "draft" : "XXXXXX";
    if (snprintf(temp_path, PATH_MAX, "%s.%s", path, suffix) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    if (mode != WRITE_SYNCED)
        return mkostemp(temp_path, O_CLOEXEC);
    unlink(temp_path);
    return open(temp_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

bool replace_file(const char *path, const char *text, mode_t permissions, enum write_mode mode,
                  struct error *error)
{
    char temp_path[PATH_MAX];
    int fd = create_temp_file(path, mode, temp_path);
    if (fd < 0)
        return error_set_code(error, errno, "cannot write %s", path);
    int code = 0;
    if (!write_text(fd, text, error))
        code = error->code;
    else if (fchmod(fd, permissions) != 0 || (mode == WRITE_SYNCED && fsync(fd) != 0))
        code = errno;
    if (close(fd) != 0 && code == 0)
        code = errno;
    if (code == 0 && rename(temp_path, path) != 0)
        code = errno;
    if (code == 0)
        return true;
    unlink(temp_path);
    return error_set_code(error, code, "cannot write %s", path);
}

void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
    *file = nullptr;
}
