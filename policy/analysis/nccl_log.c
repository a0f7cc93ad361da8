/* Extracts symptoms, the network and the NICs from NCCL's INFO log. */
#include "policy/analysis/nccl_log.h"

#include <ctype.h>
#include <string.h>

#include "common/string_util.h"

/* These are far above NCCL's own limits, and keep the time for any log linear in its size. */
enum { MAX_NAME_COUNT = 512, MAX_NAME_LENGTH = 255 };

#define NVLS_BIND_FAILURE_TEXT "Failed to bind NVLink SHARP"

/* A line indicates `symptom` if it contains `text` and `second_text`, and none of `excluded_texts`.
 * A null text is ignored. Patterns have no line numbers, because those change with every release.
 */
static const struct log_pattern {
    enum symptom symptom;
    const char *text, *second_text;
    const char *excluded_texts[2];
} patterns[] = {
    {SYMPTOM_FABRIC_NOT_READY, "system not yet initialized", nullptr},
    {SYMPTOM_DRIVER_MISMATCH, "Driver/library version mismatch", nullptr},
    {SYMPTOM_DRIVER_MISMATCH, "unsupported display driver / cuda driver combination", nullptr},
    {SYMPTOM_GPU_MISSING, "GPU is lost", nullptr},
    {SYMPTOM_ECC, "uncorrectable ECC error", nullptr},
    {SYMPTOM_NVLINK_ERROR, "uncorrectable NVLink error", nullptr},
    /* A multicast bind reports that for the resources of the NVSwitch. */
    {SYMPTOM_OUT_OF_MEMORY, "out of memory", nullptr, {NVLS_BIND_FAILURE_TEXT}},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Error while creating shared memory segment", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "failed to create shared memory file", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "failed to extend /dev/shm", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Failed to malloc", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Cannot allocate memory", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "No buffer space available", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Too many open files", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Thread creation failed", nullptr},
    {SYMPTOM_HOST_RESOURCES_EXHAUSTED, "Call to pthread_create failed", nullptr},
    {SYMPTOM_NVLS_ERROR, NVLS_BIND_FAILURE_TEXT, nullptr},
    {SYMPTOM_NVLS_ERROR, "nvls.cc", "Cuda failure"},
    {SYMPTOM_NVLS_ERROR, "multicast.cc", "Cuda failure"},
    {SYMPTOM_SHARP_NO_RESOURCE, "Job init error", "No resource"},
    {SYMPTOM_NO_RDMA_DEVICE, "NET/IB : No device found", nullptr},
    {SYMPTOM_NO_INTERFACE, "no socket interface found", nullptr},
    {SYMPTOM_GDR_IN_USE, "via NET/", "/GDRDMA"},
    {SYMPTOM_GDR_DISABLED, "GPU Direct RDMA Disabled for HCA", nullptr},
    {SYMPTOM_GDR_DISABLED, "Connected all rings", " GDR 0"},
    {SYMPTOM_IB_LOCAL_ERROR, "Got completion", "with error 4,"},
    {SYMPTOM_IB_LOCAL_ERROR, "Got completion", "status=4 "},
    {SYMPTOM_IB_LOCAL_ERROR, "Got completion", "LOC_PROT_ERR"},
    {SYMPTOM_IB_TIMEOUT, "Got completion", "with error 12,"},
    {SYMPTOM_IB_TIMEOUT, "Got completion", "status=12 "},
    {SYMPTOM_IB_TIMEOUT, "Got completion", "RETRY_EXC_ERR(12)"},
    {SYMPTOM_IB_BAD_GID, "ibv_modify_qp failed", nullptr},
    {SYMPTOM_IB_PORT_EVENT, "async", "port error"},
    {SYMPTOM_NIC_OPEN_FAILED, "NET/IB : Unable to open device", nullptr},
    {SYMPTOM_MEMLOCK, "ibv_reg_mr", "Cannot allocate memory"},
    {SYMPTOM_MEMLOCK, "ibv_create_", "Cannot allocate memory"},
    {SYMPTOM_NO_IMEX, "MNNVL", "Check the IMEX"},
    {SYMPTOM_IMEX_IN_USE, "MNNVL 1 cliqueId", nullptr},
    {SYMPTOM_NO_FABRIC_DOMAIN, "Couldn't open a fabric access domain", nullptr},
    {SYMPTOM_VERSION_MISMATCH, "Mismatched NCCL version", nullptr},
    /* aws-ofi-nccl sets the variable itself, to a file that it generates or installs. */
    {SYMPTOM_TOPOLOGY_FILE,
     "NCCL_TOPO_FILE set by environment",
     nullptr,
     {"/proc/self/fd/", "ofi-nccl"}},
};

/* Returns the part of `text` after the first `marker`, or null if there is none. */
static const char *find_text_after(const char *text, const char *marker)
{
    const char *match = strstr(text, marker);
    return match ? match + strlen(marker) : nullptr;
}

/* Returns true if `entry`, "name:address", is an interface that reaches no other node. */
static bool is_virtual_interface(const char *entry)
{
    static const char *const prefixes[] = {"docker", "veth", "br-",     "virbr",
                                           "cni",    "cali", "flannel", "lo:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(entry, prefixes[i]))
            return true;
    const char *link_local_prefix = ":169.254.";
    return starts_with(entry + strcspn(entry, ": "), link_local_prefix);
}

/* Returns `text` up to the first of `terminators`, which the caller frees. NCCL appends "_dma" to
 * the name of a Data Direct device, also in a list of fused names; that is removed. */
static char *extract_name(const char *text, const char *terminators)
{
    static const char suffix[] = "_dma";
    char *name = xstrndup(text, MAX_NAME_LENGTH);
    name[strcspn(name, terminators)] = '\0';
    for (char *match = name; (match = strstr(match, suffix)) != nullptr;) {
        const char *rest = match + strlen(suffix);
        if (*rest == '\0' || *rest == '+')
            memmove(match, rest, strlen(rest) + 1);
        else
            match++;
    }
    return name;
}

/* Appends `text`, up to the first of `terminators`, to `names`. Returns false if it is full. */
static bool add_name(struct strings *names, const char *text, const char *terminators)
{
    if (names->count == MAX_NAME_COUNT)
        return false;
    strings_add(names, extract_name(text, terminators));
    return true;
}

/* Returns what follows the next "[N]" in `list`, or null at the end of the numbered entries. */
static const char *find_next_entry(const char *list)
{
    const char *bracket = strchr(list, '[');
    return bracket && isdigit((unsigned char)bracket[1]) ? find_text_after(bracket, "]") : nullptr;
}

static void fuse_with_last_device(struct strings *devices, const char *name)
{
    char **last_device = &devices->items[devices->count - 1];
    if (strcmp(*last_device, name) != 0 && strlen(*last_device) < MAX_NAME_LENGTH)
        xappend(last_device, "%s%s", **last_device ? "+" : "", name);
}

static void clear_devices(struct nccl_log *log)
{
    strings_free(&log->devices);
    strings_free(&log->physical_nics);
}

/* Parses " [0]mlx5_0:1/IB [1]={[1] mlx5_1:1/IB, [2] mlx5_2:1/IB} [RO]; OOB ...". The braces are how
 * NCCL 2.20 to 2.23 list the ports of a fused device, each with its own number. */
static void parse_device_list(struct nccl_log *log, const char *list, bool are_sockets)
{
    clear_devices(log);
    for (const char *entry = find_next_entry(list); entry; entry = find_next_entry(entry)) {
        bool is_fused_port = *entry == ' ' && log->devices.count > 0;
        bool is_fused_device = *entry == '=';
        if (!is_fused_port && !add_name(&log->devices, is_fused_device ? "" : entry, ": "))
            break;
        if (is_fused_device)
            continue;
        if (!add_name(&log->physical_nics, is_fused_port ? entry + 1 : entry, ": "))
            break;
        if (is_fused_port)
            fuse_with_last_device(&log->devices,
                                  log->physical_nics.items[log->physical_nics.count - 1]);
        if (are_sockets && is_virtual_interface(entry))
            symptom_set_add(&log->symptoms, SYMPTOM_VIRTUAL_INTERFACE);
    }
}

/* Parses "4] name=mlx5_0+mlx5_1 speed=...". */
static void parse_fused_device(struct nccl_log *log, const char *text)
{
    const char *name = find_text_after(text, "name=");
    if (name && strtol(text, nullptr, 10) == log->devices.count)
        add_name(&log->devices, name, " ");
}

/* Parses "NET/Libfabric : GPU Direct RDMA Enabled for HCA 0 'rdmap79s0'", of which `text` is the
 * part from the number. NCCL logs that for each device of each plugin, whatever the plugin itself
 * logs. */
static void parse_plugin_device(struct nccl_log *log, const char *line, const char *text)
{
    AUTO_FREE char *prefix = xformat("NET/%s : ", or_empty(log->network));
    const char *quoted_name = find_text_after(text, " '");
    if (!log->network || !strstr(line, prefix) || !quoted_name || !isdigit((unsigned char)*text))
        return;
    AUTO_FREE char *name = extract_name(quoted_name, "'");
    long device_index = strtol(text, nullptr, 10);
    /* The list so far is that of a plugin that NCCL did not choose. */
    if (device_index == 0 && log->devices.count > 0 && strcmp(log->devices.items[0], name) != 0)
        clear_devices(log);
    if (device_index != log->devices.count || !add_name(&log->devices, name, ""))
        return;
    CLEANUP(strings_free) struct strings parts = strings_split(name, "+");
    for (int i = 0; i < parts.count; i++)
        if (!strings_contain(&log->physical_nics, parts.items[i]))
            add_name(&log->physical_nics, parts.items[i], "");
}

/* Parses "... Got completion from peer ... hca mlx5_1". */
static void parse_completion_error(struct nccl_log *log, const char *line)
{
    const char *name = find_text_after(line, " hca ");
    if (name && !log->failed_nic)
        log->failed_nic = extract_name(name, " ");
}

/* Parses "NET/IB : mlx5_1:1 Got ... port error". Each process gets the events of all ports, so it
 * counts only for a NIC that is in use. */
static void parse_port_error(struct nccl_log *log, const char *line)
{
    const char *name = find_text_after(line, "NET/IB : ");
    if (!name || log->failed_nic)
        return;
    AUTO_FREE char *nic_name = extract_name(name, ": ");
    AUTO_FREE char *used_text = strings_join(&log->used_nics, "+");
    CLEANUP(strings_free) struct strings used_names = strings_split(used_text, "+");
    if (strings_contain(&used_names, nic_name))
        log->failed_nic = STEAL(nic_name);
}

/* Parses "IB/3/GDRDMA". */
static void parse_connection(struct nccl_log *log, const char *route)
{
    const char *number = find_text_after(route, "/");
    if (!number || !isdigit((unsigned char)*number))
        return;
    long device_index = strtol(number, nullptr, 10);
    if (device_index < log->devices.count &&
        !strings_contain(&log->used_nics, log->devices.items[device_index]))
        add_name(&log->used_nics, log->devices.items[device_index], "");
}

static void set_network(struct nccl_log *log, const char *name)
{
    replace_text(&log->network, name);
    if (strcmp(name, "Socket") == 0)
        symptom_set_add(&log->symptoms, SYMPTOM_SOCKETS);
}

static bool matches_pattern(const char *line, const struct log_pattern *pattern)
{
    if (!strstr(line, pattern->text) ||
        (pattern->second_text && !strstr(line, pattern->second_text)))
        return false;
    for (size_t i = 0; i < COUNT_OF(pattern->excluded_texts); i++)
        if (pattern->excluded_texts[i] && strstr(line, pattern->excluded_texts[i]))
            return false;
    return true;
}

void nccl_log_parse_line(struct nccl_log *log, const char *line)
{
    parse_init_timings(line, &log->init_timings);
    symptom_set symptoms = {};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (matches_pattern(line, &patterns[i]))
            symptom_set_add(&symptoms, patterns[i].symptom);
    symptom_set_add_all(&log->symptoms, symptoms);
    if (strstr(line, "Got completion"))
        parse_completion_error(log, line);
    if (symptom_set_contains(symptoms, SYMPTOM_IB_PORT_EVENT))
        parse_port_error(log, line);

    /* The out-of-band interface, which carries NCCL's control messages beside an RDMA network. */
    const char *suffix = find_text_after(line, "; OOB ");
    if (suffix && is_virtual_interface(suffix))
        symptom_set_add(&log->symptoms, SYMPTOM_VIRTUAL_INTERFACE);
    if ((suffix = find_text_after(line, "via NET/")) != nullptr)
        parse_connection(log, suffix);
    else if ((suffix = find_text_after(line, "Using network ")) != nullptr)
        set_network(log, suffix);
    /* A list after the choice of the network is for another purpose, such as NCCL's device API. */
    else if ((suffix = find_text_after(line, "NET/IB : Using")) != nullptr && !log->network)
        parse_device_list(log, suffix, false);
    else if ((suffix = find_text_after(line, "NET/Socket : Using")) != nullptr && !log->network)
        parse_device_list(log, suffix, true);
    else if ((suffix = find_text_after(line, " for HCA ")) != nullptr)
        parse_plugin_device(log, line, suffix);
    else if ((suffix = find_text_after(line, "NCCL_IB_HCA set to ")) != nullptr)
        replace_text(&log->hca_filter, suffix);
    else if ((suffix = find_text_after(line, "Made virtual device [")) != nullptr)
        parse_fused_device(log, suffix);
    else if (strstr(line, " nvls channels") && !strstr(line, " 0 nvls channels"))
        symptom_set_add(&log->symptoms, SYMPTOM_NVLS_IN_USE);
    else if (strstr(line, "Bootstrap") && (suffix = find_text_after(line, ": Using ")) != nullptr &&
             is_virtual_interface(suffix))
        symptom_set_add(&log->symptoms, SYMPTOM_VIRTUAL_INTERFACE);
}

void nccl_log_parse_text(struct nccl_log *log, const char *text)
{
    CLEANUP(strings_free) struct strings lines = strings_split(text, "\r\n");
    for (int i = 0; i < lines.count; i++)
        nccl_log_parse_line(log, lines.items[i]);
}

bool is_nic_excluded(const struct nccl_log *log, const char *nic_name)
{
    /* The syntax is [^][=]NAME[:PORT...],... where "^" negates, and "=" disables prefix matching.
     */
    const char *filter = or_empty(log->hca_filter);
    bool is_negated = *filter == '^', is_exact = filter[is_negated] == '=';
    CLEANUP(strings_free)
    struct strings entries = strings_split(filter + is_negated + is_exact, ",");
    bool has_match = entries.count == 0;
    for (int i = 0; i < entries.count; i++) {
        size_t length = strcspn(entries.items[i], ":");
        has_match |= strncmp(nic_name, entries.items[i], length) == 0 &&
                     (!is_exact || nic_name[length] == '\0');
    }
    return has_match == is_negated;
}

void nccl_log_free(struct nccl_log *log)
{
    free(log->failed_nic);
    free(log->hca_filter);
    free(log->network);
    strings_free(&log->devices);
    strings_free(&log->physical_nics);
    strings_free(&log->used_nics);
    *log = (struct nccl_log){};
}
