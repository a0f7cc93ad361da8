#include "t/fuzz/fuzz.h"

#include <ctype.h>
#include <errno.h>

#include "common/file.h"

/* The linker's --wrap gives these names. */
// NOLINTNEXTLINE(misc-use-internal-linkage,readability-redundant-parentheses)
typeof(read_file) __real_read_file, __wrap_read_file;

static struct {
    const uint8_t *data;
    size_t size, offset;
} mock_files;

void set_mock_files(const uint8_t *data, size_t size)
{
    mock_files.data = data;
    mock_files.size = size;
    mock_files.offset = 0;
}

bool __wrap_read_file(const char *path, size_t max_bytes, char **text, size_t *size,
                      struct error *error)
{
    if (!mock_files.data)
        return __real_read_file(path, max_bytes, text, size, error);
    size_t start = mock_files.offset, length = 0;
    while (start + length < mock_files.size && mock_files.data[start + length] != '\f')
        length++;
    mock_files.offset += length + 1;
    *text = nullptr;
    if (start > mock_files.size || length > max_bytes)
        return error_set_code(error, length > max_bytes ? EFBIG : ENOENT, "cannot read %s", path);
    if (size)
        *size = length;
    *text = memcpy(xcalloc(length + 1, 1), mock_files.data + start, length);
    return true;
}

void assert_one_line(const char *text)
{
    for (; *text; text++)
        assert(!iscntrl((unsigned char)*text));
}
