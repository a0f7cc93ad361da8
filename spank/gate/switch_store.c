/* Writes and reads the nodes' switches under StateDir. */
#include "spank/gate/switch_store.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/log.h"
#include "common/run_as_user.h"

#define SWITCH_SUBDIRECTORY "switches"

static char *format_published_path(const char *state_dir, const char *node_name)
{
    return xformat("%s/" SWITCH_SUBDIRECTORY "/%s.json", state_dir, node_name);
}

/* The result is empty if the file is missing or invalid. */
static struct switch_cache read_published_switches(const char *state_dir, const char *node_name)
{
    AUTO_FREE char *path = format_published_path(state_dir, node_name);
    struct switch_cache cache = {};
    struct error ignored;
    (void)schema_load_file(&switch_cache_schema, path, SWITCH_CACHE_MAX_BYTES, &cache, &ignored);
    return cache;
}

bool publish_switches(const char *state_dir, const char *node_name,
                      const struct switch_cache *cache, struct error *error)
{
    CLEANUP(switch_cache_free)
    struct switch_cache published = read_published_switches(state_dir, node_name);
    AUTO_FREE char *old_text =
        schema_format(&switch_cache_schema, &published, (struct json_style){});
    AUTO_FREE char *text = schema_format(&switch_cache_schema, cache, (struct json_style){});
    if (strcmp(text, old_text) == 0)
        return true;
    AUTO_FREE char *directory = xformat("%s/" SWITCH_SUBDIRECTORY, state_dir);
    AUTO_FREE char *path = format_published_path(state_dir, node_name);
    mkdir(directory, 0755);
    return replace_file(path, text, 0644, WRITE_CACHED, error);
}

static bool has_rdma_device(const struct switch_cache *cache)
{
    for (int i = 0; i < cache->nic_count; i++)
        if (cache->nics[i].is_rdma_device)
            return true;
    return false;
}

struct topology_request {
    const char *state_dir;
    const struct strings *node_names;
    struct node_topology *topologies; /* in memory that the child shares with its parent */
};

static bool read_topologies(const void *context, struct error *)
{
    const struct topology_request *request = context;
    CLEANUP(switch_table_free) struct switch_table switches = {};
    CLEANUP(strings_free) struct strings nic_names = {}; /* by rail index */
    for (int node_index = 0; node_index < request->node_names->count; node_index++) {
        CLEANUP(switch_cache_free)
        struct switch_cache cache =
            read_published_switches(request->state_dir, request->node_names->items[node_index]);
        /* NCCL prefers RDMA devices, so other interfaces of such a node are for management. */
        bool needs_rdma = has_rdma_device(&cache);
        for (int i = 0; i < cache.nic_count; i++) {
            const struct nic_switch *nic = &cache.nics[i];
            if (needs_rdma && !nic->is_rdma_device)
                continue;
            if (!strings_contain(&nic_names, nic->nic_name))
                strings_add(&nic_names, xstrdup(nic->nic_name));
            set_rail_switch(&request->topologies[node_index],
                            strings_find(&nic_names, nic->nic_name),
                            intern_switch_name(&switches, nic->switch_name));
        }
    }
    return true;
}

struct node_topology *load_published_topologies(const char *state_dir,
                                                const struct strings *node_names, double deadline)
{
    struct node_topology *topologies = xcalloc((size_t)node_names->count, sizeof *topologies);
    for (int i = 0; i < node_names->count; i++)
        topologies[i] = create_node_topology(UNKNOWN_SWITCH);
    size_t size = (size_t)node_names->count * sizeof *topologies;
    struct node_topology *shared =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return topologies;
    struct user_task task = {read_topologies,
                             &(struct topology_request){state_dir, node_names, shared}};
    struct error error;
    if (!run_as_service_user(&task, deadline, &error))
        log_warning("cannot read the switches under %s: %s", state_dir, error.message);
    /* The child is unprivileged, so its counts are not trusted. */
    for (int i = 0; i < node_names->count; i++)
        for (int rail_index = 0; rail_index < MIN(shared[i].rail_count, MAX_RAIL_COUNT);
             rail_index++)
            set_rail_switch(&topologies[i], rail_index, shared[i].rail_switch_ids[rail_index]);
    munmap(shared, size);
    return topologies;
}
