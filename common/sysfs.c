/* Reads attributes of sysfs and procfs. */
#include "common/sysfs.h"

#include <string.h>

#include "common/file.h"

enum { MAX_ATTRIBUTE_BYTES = 4096 };

char *read_attribute(const char *directory, const char *name)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    char *text = nullptr;
    struct error ignored_error;
    if (!read_file(path, MAX_ATTRIBUTE_BYTES, &text, nullptr, &ignored_error))
        return xstrdup("");
    text[strcspn(text, "\n")] = '\0';
    return text;
}

double read_leading_number(const char *directory, const char *name)
{
    AUTO_FREE char *text = read_attribute(directory, name);
    return strtod(text, nullptr);
}
