/* Finds, decodes and replaces the JSON object that nccl-check keeps in a Slurm comment. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "common/string_util.h"
#include "policy/action/slurm_comment.h"

#define COMMENT_MARKER "nccl-check="

/* The byte range of nccl-check's part, with its marker. It is empty, and at the end of the comment,
 * if there is no such part. */
struct comment_range {
    size_t start, end;
};

/* Returns a new reference to nccl-check's object in `comment`, or null. Sets `range`. */
static json_t *find_own_object(const char *comment, struct comment_range *range)
{
    *range = (struct comment_range){strlen(comment), strlen(comment)};
    const char *marker = strstr(comment, COMMENT_MARKER "{");
    if (!marker)
        return nullptr;
    json_error_t parse_status;
    json_t *object =
        json_loads(marker + strlen(COMMENT_MARKER), JSON_DISABLE_EOF_CHECK, &parse_status);
    if (object) {
        range->start = (size_t)(marker - comment);
        range->end = range->start + strlen(COMMENT_MARKER) + (size_t)parse_status.position;
    }
    return object;
}

bool parse_slurm_comment(const char *comment, const struct schema *schema, void *object,
                         struct error *error)
{
    struct comment_range range;
    json_auto_t *value = find_own_object(or_empty(comment), &range);
    if (value)
        return schema_decode(schema, value, object, error) ||
               error_wrap(error, "cannot parse " COMMENT_MARKER "{...} in the comment");
    memset(object, 0, schema->size);
    return error_set_code(error, ENOENT, "cannot find " COMMENT_MARKER "{...} in the comment");
}

char *format_slurm_comment(const char *comment, const struct schema *schema, const void *object)
{
    const char *old_text = or_empty(comment);
    struct comment_range range;
    json_decref(find_own_object(old_text, &range));
    AUTO_FREE char *object_text = schema_format(schema, object, (struct json_style){});
    const char *separator = *old_text && range.start == range.end ? " " : "";
    return xformat("%.*s%s" COMMENT_MARKER "%s%s", (int)range.start, old_text, separator,
                   object_text, old_text + range.end);
}

bool is_comment_foreign_json(const char *comment)
{
    json_auto_t *document = json_loads(or_empty(comment), 0, nullptr);
    return document != nullptr;
}
