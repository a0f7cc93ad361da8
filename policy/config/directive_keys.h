/* The table of the keys that a #NcclCheck directive may have. Validation, resolution, the defaults
 * and the output of `nccl-check config` are all derived from it. */
#pragma once

#include "policy/config/settings.h"

enum key_role {
    KEY_ROLE_SCOPE,     /* selects the jobs that the directive applies to */
    KEY_ROLE_THRESHOLD, /* a part of a threshold */
    KEY_ROLE_SETTING,   /* replaces the value from a less specific directive */
    KEY_ROLE_LIST,      /* appends to a list, and may be repeated in one directive */
};

/* A syntax of values, and the C type that stores them. `member` is the address of that variable. */
struct value_type {
    /* On failure leaves `member` unchanged, and sets `error` to a description of the valid values.
     */
    bool (*parse)(const char *text, void *member, struct error *error);
    /* Allocates the value as a directive would write it, or returns null if it is not set. Only the
     * types of KEY_ROLE_SETTING keys have this function. */
    char *(*format)(const void *member);
    /* FIELD_BOOL or FIELD_DOUBLE if JSON has the member itself; FIELD_STRING for format()'s text.
     */
    enum field_type json_type;
    /* Null if the member owns no memory. */
    void (*free)(void *member);
};

struct directive_key {
    const char *name;
    const struct value_type *type;
    /* Of its member: in struct settings for KEY_ROLE_SETTING and KEY_ROLE_LIST, and otherwise in
     * struct threshold. */
    size_t offset;
    enum key_role role;
    /* The remaining columns are for KEY_ROLE_SETTING. */
    int output_line;          /* `nccl-check config` prints keys with the same number on one line */
    const char *json_key;     /* in `nccl-check config --json` */
    const char *default_text; /* parsed like a directive's value; null leaves the member zeroed */
    bool forbids_node_count;  /* the value must not depend on the size of the job */
};

/* Ends with a row whose name is null. The keys that give a threshold's value, such as MinBusBW,
 * are not here: they belong to the metrics of the tests in policy/model/test.c. */
extern const struct directive_key directive_keys[];

/* Returns the row of directive_keys for `name` in any letter case, or null. */
const struct directive_key *find_directive_key(const char *name);

/* Returns the names of all keys, including the threshold keys of the metrics. The caller frees the
 * list. */
struct strings list_directive_key_names(void);

/* Returns the address of the member of `settings` for `key`, which has KEY_ROLE_SETTING. */
static inline const void *get_setting_member(const struct directive_key *key,
                                             const struct settings *settings)
{
    return (const char *)settings + key->offset;
}
