/* Finds the programs that are installed with the plugin. */
#include "spank/plugin/plugin.h"

#include <dlfcn.h>

#include "common/subprocess.h"

const char *get_path_from_plugin(const char *name, char *path)
{
    static const char object_in_plugin = 0;
    Dl_info plugin;
    return dladdr(&object_in_plugin, &plugin) ? get_sibling_path(plugin.dli_fname, name, path) : "";
}
