/* Serializes a symptom_set as a JSON array of names. */
#include <jansson.h>

#include "policy/model/symptom.h"

static json_t *encode_symptom_set(const void *member)
{
    const symptom_set *set = member;
    json_t *names = json_array();
    for (enum symptom symptom = SYMPTOM_NONE + 1; symptom < SYMPTOM_COUNT; symptom++)
        if (symptom_set_contains(*set, symptom))
            json_array_append_new(names, json_string(get_symptom_name(symptom)));
    return names;
}

static bool decode_symptom_set(const json_t *names, void *member, struct error *error)
{
    if (!json_is_array(names))
        return error_set(error, "expected an array of symptom names");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return error_set(error, "expected a symptom name at index %zu", i);
        enum symptom symptom = find_symptom(name);
        if (symptom == SYMPTOM_NONE)
            return error_set(error, "unknown symptom \"%s\"", name);
        symptom_set_add(member, symptom);
    }
    return true;
}

const struct field_codec symptom_set_codec = {
    .encode = encode_symptom_set,
    .decode = decode_symptom_set,
};
