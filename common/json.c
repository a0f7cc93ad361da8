#include "common/json.h"

#include <ctype.h>

#include "common/alloc.h"

json_t *create_json_string(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    AUTO_FREE char *ascii_text = xstrdup(text);
    for (char *byte = ascii_text; *byte; byte++)
        if (!isascii(*byte))
            *byte = '?';
    return json_string(ascii_text);
}
