/* Reads report files, and recognizes other files that users mistake for one. */
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "cli/state/report_file.h"
#include "common/file.h"

enum { MAX_REPORT_BYTES = 512 << 20 };

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

[[nodiscard]] static bool decode_report(const json_t *content, struct report *report,
                                        struct error *error)
{
    if (json_object_get(content, "entries"))
        return error_set(error, "this is a node's history; `nccl-check history NODE` shows it");
    if (schema_decode(&report_schema, content, report, error))
        return true;
    if (error->code == ENOTSUP)
        return error_set(
            error, "this report is of a later format; show it with the release that wrote it");
    if (!json_object_get(content, "verdict"))
        return error_set(error, "this is not a report of nccl-check: it has no verdict");
    if (!json_object_get(content, "tests"))
        return error_set(error, "this is not the report of a check: it has no list of tests");
    return error_wrap(error, "invalid report");
}

[[nodiscard]] static bool parse_report(const char *path, const char *text, size_t size,
                                       struct report *report, struct error *error)
{
    if (size == 0)
        return error_set(error, "%s: the file is empty", path);
    json_error_t syntax_error;
    json_auto_t *content = json_loadb(text, size, 0, &syntax_error);
    if (content)
        return decode_report(content, report, error) || error_wrap(error, "%s", path);
    if (json_error_code(&syntax_error) == json_error_premature_end_of_input)
        return error_set(error, "%s:%d: the report is truncated", path, syntax_error.line);
    return error_set(
        error, "%s:%d: this is not JSON (%s); for a log of nccl-tests, use `nccl-check judge`",
        path, syntax_error.line, syntax_error.text);
}

bool load_report_file(const char *path, struct report *report, char **json_text,
                      struct error *error)
{
    *report = (struct report){};
    AUTO_FREE char *text = nullptr;
    size_t size;
    if (!read_file(path, MAX_REPORT_BYTES, &text, &size, error))
        return false;
    if (starts_with(text, BYTE_ORDER_MARK)) {
        size -= strlen(BYTE_ORDER_MARK);
        memmove(text, text + strlen(BYTE_ORDER_MARK), size + 1);
    }
    if (!parse_report(path, text, size, report, error))
        return false;
    if (json_text)
        *json_text = STEAL(text);
    return true;
}

/* The entry of a flagged node has the key "cause", which most reports lack. */
bool may_report_file_flag_node(const char *path, const char *node_name)
{
    AUTO_FREE char *text = nullptr;
    AUTO_FREE char *quoted_name = xformat("\"%s\"", node_name);
    struct error ignored_error;
    return read_file(path, MAX_REPORT_BYTES, &text, nullptr, &ignored_error) &&
           strstr(text, "\"cause\"") && strstr(text, quoted_name);
}
