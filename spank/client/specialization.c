/* Reads a node's specialization from slurm.conf. */
#include "spank/client/specialization.h"

#include <string.h>

#include "spank/client/job_nodes.h"

/* Much faster than parsing the lines, of which a large cluster has thousands. */
static bool may_have_node_key(const struct slurm_conf *conf, const char *key)
{
    for (int i = 0; i < conf->node_lines.count; i++)
        if (strcasestr(conf->node_lines.items[i], key))
            return true;
    return false;
}

struct strings list_specialized_nodes(const struct slurm_conf *conf,
                                      const struct strings *node_names)
{
    static const struct {
        const char *key, *disabled_value;
    } settings[] = {{"CoreSpecCount", "0"}, {"CpuSpecList", ""}, {"MemSpecLimit", "0"}};
    struct strings specialized_names = {};
    for (size_t setting_index = 0; setting_index < COUNT_OF(settings); setting_index++) {
        const char *key = settings[setting_index].key;
        if (!may_have_node_key(conf, key))
            continue;
        CLEANUP(strings_free)
        struct strings values = get_configured_node_values(conf, node_names, key);
        for (int i = 0; i < values.count; i++)
            if (*values.items[i] &&
                strcmp(values.items[i], settings[setting_index].disabled_value) != 0)
                strings_add(&specialized_names, xstrdup(node_names->items[i]));
    }
    return specialized_names;
}
