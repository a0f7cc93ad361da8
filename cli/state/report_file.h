/* Reads report files, which a user may name, and so may be anything else. */
#pragma once

#include "policy/report/report.h"

/* Reads the report at `path` into `report`. Unless `json_text` is null, sets it to the file's
 * content without a byte order mark. The caller frees both. On failure `report` is zeroed,
 * `*json_text` is unchanged, and `error` names the invalid field, or the command that can read such
 * a file. */
[[nodiscard]] bool load_report_file(const char *path, struct report *report, char **json_text,
                                    struct error *error);

/* Returns false if the file at `path` is unreadable or certainly does not flag `node_name`. This is
 * a text search, and much faster than load_report_file(). */
bool may_report_file_flag_node(const char *path, const char *node_name);
