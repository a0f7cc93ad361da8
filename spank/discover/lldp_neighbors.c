/* Runs lldpcli, whose format "json0" has the same structure for any number of neighbors. Linking
 * liblldpctl instead would make the package depend on the daemon. */
#include "spank/discover/lldp_neighbors.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/string_util.h"
#include "common/subprocess.h"

static constexpr double LLDPCLI_TIMEOUT_SECONDS = 1;

struct lldp_text {
    char *value;
};

struct lldp_capability {
    char *type;
    bool is_enabled;
};

struct lldp_chassis {
    struct lldp_text *ids, *names;
    struct lldp_capability *capabilities;
    int id_count, name_count, capability_count;
};

/* An interface is listed once for each of its neighbors. */
struct lldp_interface {
    char *name;
    struct lldp_chassis *chassis;
    int chassis_count;
};

struct lldp_section {
    struct lldp_interface *interfaces;
    int interface_count;
};

struct lldp_output {
    struct lldp_section *sections;
    int section_count;
};

#define SCHEMA_STRUCT struct lldp_text
static const struct schema text_schema = SCHEMA(FIELD("value", value, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct lldp_capability
static const struct schema capability_schema =
    SCHEMA(FIELD("type", type), FIELD("enabled", is_enabled));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct lldp_chassis
static const struct schema chassis_schema =
    SCHEMA(ARRAY_FIELD("id", ids, id_count, &text_schema, .presence = FIELD_OPTIONAL),
           ARRAY_FIELD("name", names, name_count, &text_schema, .presence = FIELD_OPTIONAL),
           ARRAY_FIELD("capability", capabilities, capability_count, &capability_schema,
                       .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct lldp_interface
static const struct schema interface_schema =
    SCHEMA(FIELD("name", name), ARRAY_FIELD("chassis", chassis, chassis_count, &chassis_schema));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct lldp_section
static const struct schema section_schema = SCHEMA(ARRAY_FIELD(
    "interface", interfaces, interface_count, &interface_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct lldp_output
static const struct schema output_schema =
    SCHEMA(ARRAY_FIELD("lldp", sections, section_count, &section_schema));
#undef SCHEMA_STRUCT

static void lldp_output_free(struct lldp_output *output)
{
    schema_free(&output_schema, output);
}

/* Other hosts and the NIC's own firmware may send LLDP frames too. */
static bool is_switch(const struct lldp_chassis *chassis)
{
    for (int i = 0; i < chassis->capability_count; i++) {
        const struct lldp_capability *capability = &chassis->capabilities[i];
        if (capability->is_enabled &&
            (strcmp(capability->type, "Bridge") == 0 || strcmp(capability->type, "Router") == 0))
            return true;
    }
    return false;
}

/* Returns the name of the neighbor on `interface`, or null if it is no switch. The caller frees
 * it. */
static char *format_neighbor_name(const struct lldp_interface *interface)
{
    const struct lldp_chassis *chassis = interface->chassis;
    if (interface->chassis_count == 0 || !is_switch(chassis) || chassis->id_count == 0 ||
        !chassis->ids[0].value)
        return nullptr;
    return format_switch_name(chassis->name_count > 0 ? or_empty(chassis->names[0].value) : "",
                              chassis->ids[0].value);
}

/* With several switches on one interface, a device in between forwards LLDP frames, and it is not
 * known which one is the leaf. */
static void add_interface_switch(struct switch_cache *cache, const struct lldp_section *section,
                                 const char *interface_name)
{
    CLEANUP(strings_free) struct strings switch_names = {};
    for (int i = 0; i < section->interface_count; i++) {
        if (strcmp(section->interfaces[i].name, interface_name) != 0)
            continue;
        AUTO_FREE char *name = format_neighbor_name(&section->interfaces[i]);
        if (name && !strings_contain(&switch_names, name))
            strings_add(&switch_names, STEAL(name));
    }
    if (switch_names.count == 1 && !find_nic_switch(cache, interface_name))
        add_nic_switch(cache, interface_name, false, xstrdup(switch_names.items[0]));
}

static bool is_before_deadline(const char *, void *deadline)
{
    return clock_now() < *(const double *)deadline;
}

/* Succeeds with an empty `output` if lldpd is not installed. */
static bool query_lldpd(struct lldp_output *output, struct error *error)
{
    double deadline = clock_now() + LLDPCLI_TIMEOUT_SECONDS;
    struct subprocess command = {
        .arguments = (const char *[]){"lldpcli", "-f", "json0", "show", "neighbors", nullptr},
        .environment = (char *[]){nullptr},
        .captures_stderr = true,
        .poll = is_before_deadline,
        .context = &deadline,
    };
    CLEANUP(subprocess_result_free) struct subprocess_result result = {};
    if (!run_subprocess(&command, &result, error))
        return false;
    if (WIFEXITED(result.wait_status) && WEXITSTATUS(result.wait_status) == EXIT_CANNOT_EXECUTE)
        return true;
    if (result.wait_status != 0)
        return error_set(error, "%s; is lldpd running?",
                         format_wait_status(result.wait_status).text);
    return schema_parse(&output_schema, result.stdout_text, strlen(result.stdout_text), output,
                        error);
}

struct switch_cache load_lldp_neighbors(void)
{
    CLEANUP(lldp_output_free) struct lldp_output output = {};
    struct error error;
    if (!query_lldpd(&output, &error))
        log_warning("lldpcli: %s", error.message);
    struct switch_cache cache = {};
    for (int section_index = 0; section_index < output.section_count; section_index++) {
        const struct lldp_section *section = &output.sections[section_index];
        for (int i = 0; i < section->interface_count; i++)
            add_interface_switch(&cache, section, section->interfaces[i].name);
    }
    return cache;
}
