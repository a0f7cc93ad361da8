/* For serializers that build Jansson values themselves. Others use common/schema.h. */
#pragma once

#include <jansson.h>

/* Returns a new reference to `text` as a JSON string, or to JSON's null if `text` is null. If
 * `text` is not valid UTF-8, each byte outside ASCII becomes '?'. */
json_t *create_json_string(const char *text);
