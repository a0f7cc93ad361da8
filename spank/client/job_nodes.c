/* Reads the GPU counts of a job's nodes from slurm.conf, or else from slurmctld. */
#include "spank/client/job_nodes.h"

#include <fnmatch.h>

#include "spank/client/hostlist.h"
#include "spank/client/node_table.h"

/* Matches the GRES type of a MIG profile, such as gpu:1g.10gb. */
#define MIG_GRES_PATTERN "*gpu:*[0-9]g.[0-9]*gb*"

struct value_collector {
    struct name_index index_by_name; /* into `values` */
    struct strings values;
};

static void collect_node_value(const char *hostlist, const char *value, void *context)
{
    struct value_collector *collector = context;
    CLEANUP(strings_free) struct strings names = hostlist_expand(hostlist);
    for (int i = 0; i < names.count; i++) {
        int index = name_index_find(&collector->index_by_name, names.items[i]);
        if (index >= 0)
            replace_text(&collector->values.items[index], or_empty(value));
    }
}

struct strings get_configured_node_values(const struct slurm_conf *conf,
                                          const struct strings *names, const char *key)
{
    struct value_collector collector = {};
    for (int i = 0; i < names->count; i++) {
        name_index_set(&collector.index_by_name, names->items[i], i);
        strings_add(&collector.values, xstrdup(""));
    }
    slurm_conf_visit_nodes(conf, key, collect_node_value, &collector);
    name_index_free(&collector.index_by_name);
    return collector.values;
}

static struct job_node create_job_node(const char *gres, int cpu_count)
{
    return (struct job_node){
        .gpu_count = count_gres_gpus(gres),
        .cpu_count = cpu_count,
        .has_mig_instances = fnmatch(MIG_GRES_PATTERN, or_empty(gres), 0) == 0,
    };
}

bool load_job_nodes(const struct strings *names, const struct strings *configured_gres,
                    struct job_node **nodes, struct error *error)
{
    AUTO_FREE struct job_node *loaded_nodes = xcalloc((size_t)names->count, sizeof *loaded_nodes);
    for (int i = 0; i < names->count; i++) {
        loaded_nodes[i] = create_job_node(configured_gres->items[i], 0);
        if (loaded_nodes[i].gpu_count > 0)
            continue;
        CLEANUP(node_reply_free) node_info_msg_t *reply = nullptr;
        if (!load_node(names->items[i], &reply, error))
            return false;
        loaded_nodes[i] = create_job_node(reply->node_array->gres, reply->node_array->cpus_efctv);
    }
    *nodes = STEAL(loaded_nodes);
    return true;
}

void add_check_nodes(struct check_parameters *parameters, const struct strings *names,
                     const struct job_node *nodes, const struct leaf_switch_map *leaf_switches)
{
    for (int i = 0; i < names->count; i++)
        *PUSH(parameters->nodes, parameters->node_count) = (struct check_node){
            .name = xstrdup(names->items[i]),
            .switch_name = copy_nullable_text(get_leaf_switch_name(leaf_switches, names->items[i])),
            .installed_gpu_count = nodes[i].gpu_count,
        };
}
