/* Suggests the intended name for a mistyped one. */
#pragma once

#include "common/string_list.h"

/* Returns the item of `known_names` that `given_name` most likely misspells, or null if none is
 * close. */
const char *find_nearest_name(const char *given_name, const struct strings *known_names);

/* Returns the error message "GIVEN_NAME: no such KIND", followed by the nearest of `known_names` if
 * there is one. The caller frees it. */
char *format_unknown_name(const char *kind, const char *given_name,
                          const struct strings *known_names);
