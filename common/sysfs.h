/* Reads the one-line attributes of sysfs and procfs. */
#pragma once

#include "common/alloc.h"

/* Returns the first line of the file `name` in `directory`, or "" if it cannot be read. The caller
 * frees it. */
NEVER_NULL char *read_attribute(const char *directory, const char *name);

/* Returns the number at the start of such an attribute, as in "4: ACTIVE" and "400 Gb/sec (4X
 * NDR)", or 0 if there is none. */
double read_leading_number(const char *directory, const char *name);
