/* Reads the files that EnvFile names. Their content is never executed or expanded. */
#pragma once

#include "common/error.h"
#include "common/string_list.h"

enum { ENV_FILE_MAX_BYTES = 64 << 10 };

/* Appends `entries`, which are those of settings.environment, to `assignments` as NAME=VALUE items,
 * with each EnvFile replaced by its content. The caller frees `assignments`, also after a failure.
 * Fails if a file is unreadable, writable by others or malformed. `error` has the path, line and
 * cause but no text from the file, because root reads the file and users see the message. */
[[nodiscard]] bool expand_environment(const struct strings *entries, struct strings *assignments,
                                      struct error *error);

/* Returns true if `entry`, an item of settings.environment, is the path of an EnvFile. */
bool is_env_file(const char *entry);

/* Returns the length of the variable name that `text` starts with, or 0 if there is none. */
size_t get_variable_name_length(const char *text);

/* Returns true if `text` has the form NAME=VALUE. */
bool is_variable_assignment(const char *text);
