/* The names of discovered switches, and the schema of their cache. */
#include "runner/protocol/switch_cache.h"

#include <string.h>

#include "common/string_util.h"
#include "runner/protocol/job_state.h"

/* A name appears in drain reasons, JSON, HTML and lists with separators. */
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.:_-"
#define ID_SEPARATOR "@"

enum { MAX_PART_LENGTH = (MAX_SWITCH_NAME_LENGTH - 1) / 2 };

/* Returns the runs of NAME_CHARACTERS in `text`, joined with "_" and truncated. */
static char *sanitize_name_part(const char *text)
{
    char *part = xstrdup("");
    while (*text && strlen(part) < MAX_PART_LENGTH) {
        text += strcspn(text, NAME_CHARACTERS);
        int length = (int)strspn(text, NAME_CHARACTERS);
        xappend(&part, "%s%.*s", *part && length > 0 ? "_" : "", length, text);
        text += length;
    }
    part[strnlen(part, MAX_PART_LENGTH)] = '\0';
    return part;
}

char *format_switch_name(const char *description, const char *id)
{
    AUTO_FREE char *description_part = sanitize_name_part(description);
    AUTO_FREE char *id_part = sanitize_name_part(id);
    /* Sanitizing could make two ids equal. */
    if (!*id_part || strcmp(id_part, id) != 0)
        replace_text(&id_part, compute_digest(&(struct strings){&(char *){(char *)id}, 1}).text);
    return xformat("%s%s%s", description_part, *description_part ? ID_SEPARATOR : "", id_part);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *combine_switch_names(struct strings *switch_names)
{
    for (int i = 0; i < switch_names->count; i++)
        if (!switch_names->items[i])
            return nullptr;
    if (switch_names->count == 0)
        return nullptr;
    qsort(switch_names->items, (size_t)switch_names->count, sizeof(char *), compare_names);
    CLEANUP(strings_free) struct strings distinct_names = {};
    AUTO_FREE char *description = xstrdup("");
    for (int i = 0; i < switch_names->count; i++) {
        const char *name = switch_names->items[i];
        if (strings_contain(&distinct_names, name))
            continue;
        strings_add(&distinct_names, xstrdup(name));
        xappend(&description, "%.*s ", (int)strcspn(name, ID_SEPARATOR), name);
    }
    return distinct_names.count == 1
               ? xstrdup(distinct_names.items[0])
               : format_switch_name(description, compute_digest(&distinct_names).text);
}

void add_nic_switch(struct switch_cache *cache, const char *nic_name, bool is_rdma_device,
                    char *switch_name)
{
    if (switch_name)
        *PUSH(cache->nics, cache->nic_count) =
            (struct nic_switch){xstrdup(nic_name), switch_name, is_rdma_device};
}

static bool validate_nic_switch(const void *object, struct error *error)
{
    const char *name = ((const struct nic_switch *)object)->switch_name;
    size_t length = strspn(name, NAME_CHARACTERS ID_SEPARATOR);
    return (length > 0 && length <= MAX_SWITCH_NAME_LENGTH && !name[length]) ||
           error_set(error, "switch: the name is invalid");
}

#define SCHEMA_STRUCT struct nic_switch
static const struct schema nic_switch_schema = VALIDATED_SCHEMA(validate_nic_switch, FIELD("nic", nic_name), FIELD("switch", switch_name),
 FIELD("rdma", is_rdma_device, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct switch_cache
const struct schema switch_cache_schema =
    SCHEMA(ARRAY_FIELD("nics", nics, nic_count, &nic_switch_schema));
#undef SCHEMA_STRUCT

struct switch_cache load_switch_cache(void)
{
    struct switch_cache cache = {};
    struct error ignored;
    (void)schema_load_file(&switch_cache_schema, SWITCH_CACHE_PATH, SWITCH_CACHE_MAX_BYTES, &cache,
                           &ignored);
    return cache;
}

const char *find_nic_switch(const struct switch_cache *cache, const char *nic_name)
{
    for (int i = 0; i < cache->nic_count; i++)
        if (strcmp(cache->nics[i].nic_name, nic_name) == 0)
            return cache->nics[i].switch_name;
    return nullptr;
}

void switch_cache_free(struct switch_cache *cache)
{
    schema_free(&switch_cache_schema, cache);
}
