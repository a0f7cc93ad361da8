/* nccl-check's part of a job's AdminComment or a node's Comment. It has the form nccl-check={...},
 * and any text that the site keeps in the comment stays around it. */
#pragma once

#include "common/schema.h"

/* Decodes nccl-check's part of `comment`, which may be null, into `object` as schema_parse() does.
 * Fails, with `object` zeroed, if the part is invalid, or with code ENOENT if there is none. */
[[nodiscard]] bool parse_slurm_comment(const char *comment, const struct schema *schema,
                                       void *object, struct error *error);

/* Returns `comment`, which may be null, with `object` in place of nccl-check's part, or appended if
 * it has none. The caller frees the result. */
NEVER_NULL char *format_slurm_comment(const char *comment, const struct schema *schema,
                                      const void *object);

/* Returns true if all of `comment`, which may be null, is another tool's JSON document, which
 * appended text would corrupt. */
bool is_comment_foreign_json(const char *comment);
