/* Wrappers of libslurm's hostlist functions. */
#include "spank/client/hostlist.h"

#include <string.h>

#include "spank/client/compat.h"

static void destroy_hostlist(hostlist_handle *hosts)
{
    slurm_hostlist_destroy(*hosts);
}

struct strings hostlist_expand(const char *hostlist)
{
    struct strings names = {};
    CLEANUP(destroy_hostlist) hostlist_handle hosts = slurm_hostlist_create(hostlist);
    for (char *name; hosts && (name = slurm_hostlist_shift(hosts)) != nullptr;) {
        strings_add(&names, xstrdup(name));
        free_host_name(name);
    }
    return names;
}

char *hostlist_compress(const struct strings *names)
{
    CLEANUP(destroy_hostlist) hostlist_handle hosts = slurm_hostlist_create(nullptr);
    for (int i = 0; i < names->count; i++)
        slurm_hostlist_push_host(hosts, names->items[i]);
    char *slurm_text = slurm_hostlist_ranged_string_xmalloc(hosts);
    char *hostlist = xstrdup(slurm_text);
    slurm_xfree_ptr(slurm_text);
    return hostlist;
}

bool hostlist_contains_any(const char *hostlist, const struct strings *names)
{
    CLEANUP(destroy_hostlist) hostlist_handle hosts = slurm_hostlist_create(hostlist);
    for (int i = 0; hosts && i < names->count; i++)
        if (slurm_hostlist_find(hosts, names->items[i]) >= 0)
            return true;
    return false;
}

bool hostlist_contains(const char *hostlist, const char *name)
{
    return hostlist_contains_any(hostlist, &(struct strings){(char **)&name, 1});
}

static int compare_host_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

void sort_host_names(struct strings *names)
{
    if (names->count > 0)
        qsort(names->items, (size_t)names->count, sizeof *names->items, compare_host_names);
}
