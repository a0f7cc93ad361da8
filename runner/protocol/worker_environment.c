/* Builds the environment of a worker. */
#include "runner/protocol/worker_environment.h"

#include <string.h>

#include "common/string_util.h"

#define VISIBLE_DEVICES_PREFIX "CUDA_VISIBLE_DEVICES="
#define NO_MULTI_NODE_NVLINK_SETTING "NCCL_MNNVL_ENABLE=0"

/* Env may override these. None of them affects bandwidth. */
static const char *const default_settings[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin",
    "CUDA_DEVICE_ORDER=PCI_BUS_ID",  /* the order in which Slurm numbers GPUs */
    "CUDA_DEVICE_MAX_CONNECTIONS=1", /* enough for one stream; each one is slow to create */
    "NCCL_RAS_ENABLE=0",
};

/* These override Env. */
static const char *const required_settings[] = {
    "NCCL_DEBUG=INFO",
    "NCCL_DEBUG_SUBSYS=INIT,BOOTSTRAP,NET,ENV",
    /* Log to standard output even if /etc/nccl.conf names a file, which NCCL would truncate. */
    "NCCL_DEBUG_FILE=",
    "NCCL_COMM_BLOCKING=1",
    /* Removed, because it would give all communicators the same address. */
    "NCCL_COMM_ID",
};

enum { MAX_SETTINGS_PER_FEATURE = 3 };

/* The settings that disable each feature. */
static const char *const disabling_settings[][MAX_SETTINGS_PER_FEATURE] = {
    [FEATURE_NVLS] = {"NCCL_NVLS_ENABLE=0"},
    [FEATURE_P2P] = {"NCCL_P2P_DISABLE=1"},
    /* By default, an InfiniBand send fails after 30 s, when the worker has long been killed. With
     * these values it fails after 0.8 to 3.2 s, and NCCL logs the name of the HCA. */
    [FEATURE_GDR] = {"NCCL_NET_GDR_LEVEL=LOC", "NCCL_IB_TIMEOUT=16", "NCCL_IB_RETRY_CNT=2"},
    [FEATURE_TUNING] = {"NCCL_ALGO=Ring", "NCCL_PROTO=Simple"},
};

/* Removes the variable that `setting` names from `environment`, and appends a copy of `setting` if
 * that has a value. */
static void apply_setting(struct strings *environment, const char *setting)
{
    size_t name_length = strcspn(setting, "=");
    CLEANUP(strings_free) struct strings previous = STEAL(*environment);
    for (int i = 0; i < previous.count; i++)
        if (strncmp(previous.items[i], setting, name_length) != 0 ||
            previous.items[i][name_length] != '=')
            strings_add(environment, STEAL(previous.items[i]));
    if (setting[name_length])
        strings_add(environment, xstrdup(setting));
}

/* Returns `text` with %n, %g and %% replaced. Any other percent sign stays. */
static char *expand_placeholders(const char *text, const char *node_name, const char *gpu_index)
{
    char *expanded = xstrdup("");
    for (const char *percent; (percent = strchr(text, '%')) != nullptr;) {
        const char *value = percent[1] == 'n' ? node_name : percent[1] == 'g' ? gpu_index : "%";
        xappend(&expanded, "%.*s%s", (int)(percent - text), text, value);
        text = percent + (percent[1] && strchr("ng%", percent[1]) ? 2 : 1);
    }
    xappend(&expanded, "%s", text);
    return expanded;
}

int get_driver_gpu_index(const struct worker_config *config, int local_gpu_index)
{
    return config->is_confined
               ? local_gpu_index
               : (int)strtol(config->gpu_indexes.items[local_gpu_index], nullptr, 10);
}

static void set_visible_devices(struct strings *environment, const struct worker_config *config)
{
    AUTO_FREE char *setting = xstrdup(VISIBLE_DEVICES_PREFIX);
    for (int i = 0; i < config->gpu_indexes.count; i++)
        xappend(&setting, "%s%d", i > 0 ? "," : "", get_driver_gpu_index(config, i));
    apply_setting(environment, setting);
}

struct strings build_worker_environment(const struct worker_config *config, int local_gpu_index,
                                        struct start_options options)
{
    struct strings environment = {};
    for (size_t i = 0; i < COUNT_OF(default_settings); i++)
        apply_setting(&environment, default_settings[i]);
    if (config->jit_cache_setting)
        apply_setting(&environment, config->jit_cache_setting);
    set_visible_devices(&environment, config);
    for (int i = 0; i < config->environment.count; i++) {
        AUTO_FREE char *setting =
            expand_placeholders(config->environment.items[i], config->node_name,
                                config->gpu_indexes.items[local_gpu_index]);
        apply_setting(&environment, setting);
    }
    for (size_t i = 0; i < COUNT_OF(required_settings); i++)
        apply_setting(&environment, required_settings[i]);
    const char *const *feature_settings = disabling_settings[options.disabled_feature];
    for (int i = 0; i < MAX_SETTINGS_PER_FEATURE && feature_settings[i]; i++)
        apply_setting(&environment, feature_settings[i]);
    if (!options.uses_multi_node_nvlink)
        apply_setting(&environment, NO_MULTI_NODE_NVLINK_SETTING);
    strings_add(&environment, nullptr);
    return environment;
}

bool is_multi_node_nvlink_disabled(const struct worker_config *config)
{
    CLEANUP(strings_free) struct strings environment = {};
    for (int i = 0; i < config->environment.count; i++)
        apply_setting(&environment, config->environment.items[i]);
    /* NCCL does not look for a clique if P2P is disabled. */
    return strings_find(&environment, NO_MULTI_NODE_NVLINK_SETTING) >= 0 ||
           strings_find(&environment, disabling_settings[FEATURE_P2P][0]) >= 0;
}

int get_worker_device_index(const struct strings *environment, int local_gpu_index)
{
    for (int i = 0; environment->items[i]; i++)
        if (starts_with(environment->items[i], VISIBLE_DEVICES_PREFIX))
            return strchr(environment->items[i], ',') ? local_gpu_index : 0;
    return local_gpu_index;
}
