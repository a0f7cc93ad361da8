/* The switches that nccl-check-discover has found for a node's NICs. It writes them to
 * SWITCH_CACHE_PATH, which every user can read, and the gate copies them to StateDir. */
#pragma once

#include "common/schema.h"

enum { MAX_SWITCH_NAME_LENGTH = 120, SWITCH_CACHE_MAX_BYTES = 1 << 16 };

struct nic_switch {
    char *nic_name; /* an RDMA device or a network interface: "mlx5_0", "eth0" */
    /* Unique in the fabric: "DESCRIPTION@ID", or only the ID, which is the switch's GUID or chassis
     * id. It has only ASCII letters, digits and the characters ".:_-@". */
    char *switch_name;
    bool is_rdma_device;
};

/* A zeroed cache is empty. */
struct switch_cache {
    struct nic_switch *nics; /* those with a known switch; see add_nic_switch() */
    int nic_count;
};

/* Its decoder rejects a name that format_switch_name() cannot return. */
extern const struct schema switch_cache_schema;

/* Returns the name of the switch that describes itself as `description`, which may be empty, and
 * has the unique `id`. Both are untrusted text of any length. The caller frees the name. */
NEVER_NULL char *format_switch_name(const char *description, const char *id);

/* Returns the name for a NIC whose links lead to `switch_names`, as those of a bond do. It is equal
 * for two NICs with the same set of switches. Returns null if `switch_names` is empty or has a null
 * item. Reorders `switch_names`. The caller frees the name. */
char *combine_switch_names(struct strings *switch_names);

/* Appends `nic_name` to `cache`, unless `switch_name` is null. Takes ownership of `switch_name`. */
void add_nic_switch(struct switch_cache *cache, const char *nic_name, bool is_rdma_device,
                    char *switch_name);

/* Returns the content of SWITCH_CACHE_PATH, which the caller frees. It is empty if that file is
 * missing or invalid. Sends nothing to the fabric. */
struct switch_cache load_switch_cache(void);

/* Returns the name of the switch of `nic_name`, which `cache` owns, or null if it is unknown. */
const char *find_nic_switch(const struct switch_cache *cache, const char *nic_name);

/* Frees the entries, and leaves `cache` empty. */
void switch_cache_free(struct switch_cache *cache);
