/* Slurm's hostlist expressions, such as gpu[01-04]. A null `hostlist` is an empty one. */
#pragma once

#include "common/string_list.h"

/* Returns the host names in `hostlist`, in its order; none if it is invalid. The caller frees the
 * list. */
struct strings hostlist_expand(const char *hostlist);

/* Returns the hostlist expression for `names`, in their order. The caller frees it. */
NEVER_NULL char *hostlist_compress(const struct strings *names);

/* Returns true if `hostlist` contains `name`. */
bool hostlist_contains(const char *hostlist, const char *name);

/* Returns true if `hostlist` contains at least one of `names`. */
bool hostlist_contains_any(const char *hostlist, const struct strings *names);

/* Sorts `names` in place, comparing digits as numbers: n2 comes before n10. */
void sort_host_names(struct strings *names);
