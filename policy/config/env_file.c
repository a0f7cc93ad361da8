/* Parses the files that EnvFile names: shell-like assignments, one on each line. */
#include "policy/config/env_file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/string_util.h"
#include "policy/config/lexer.h"

bool is_env_file(const char *entry)
{
    return *entry == '/';
}

size_t get_variable_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

bool is_variable_assignment(const char *text)
{
    size_t length = get_variable_name_length(text);
    return length > 0 && text[length] == '=';
}

static bool is_blank_or_comment(char *text)
{
    text = skip_blanks(text);
    return *text == '\0' || *text == '#';
}

static char *skip_export_keyword(char *line)
{
    static const char keyword[] = "export";
    size_t length = strcspn(line, BLANK_CHARACTERS);
    bool has_keyword = length == strlen(keyword) && starts_with(line, keyword);
    return has_keyword ? skip_blanks(line + length) : line;
}

[[nodiscard]] static bool parse_assignment(char *line, struct strings *assignments,
                                           struct error *error)
{
    char *name = skip_export_keyword(skip_blanks(line));
    size_t name_length = get_variable_name_length(name);
    char *cursor = skip_blanks(name + name_length);
    if (name_length == 0 || *cursor++ != '=')
        return error_set(error, "write NAME=VALUE; the file is not run as a script");
    /* As in a shell, # starts a comment only after a blank. */
    if (!is_blank_or_comment(cursor))
        cursor = skip_blanks(cursor);
    AUTO_FREE char *value = read_quoted_value(&cursor);
    if (!value)
        return error_set(error, "close the quote on the same line");
    if (cursor[-1] == ';')
        value[strlen(value) - 1] = '\0';
    strings_add(assignments, xformat("%.*s=%s", (int)name_length, name, value));
    return is_blank_or_comment(cursor) ||
           error_set(error, "set one variable per line, and quote a value with spaces");
}

/* Uses stat() and not fstat(), because opening a FIFO or a device may block. */
[[nodiscard]] static bool validate_env_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "it is not a regular file");
    if (status.st_mode & (S_IWGRP | S_IWOTH))
        return error_set(error, "it is writable by its group or by others; run chmod go-w on it");
    if (status.st_size > ENV_FILE_MAX_BYTES)
        return error_set(error, "it may be at most %d KiB", ENV_FILE_MAX_BYTES >> 10);
    return true;
}

[[nodiscard]] static bool read_env_file(const char *path, struct strings *assignments,
                                        struct error *error)
{
    if (!validate_env_file(path, error))
        return error_wrap(error, "%s: cannot use this EnvFile", path);
    AUTO_FREE char *text = nullptr;
    size_t size;
    if (!read_file(path, ENV_FILE_MAX_BYTES, &text, &size, error))
        return error_set_code(error, error->code, "%s: cannot use this EnvFile", path);
    if (!normalize_text(text, size, error))
        return error_wrap(error, "%s", path);
    char *remaining_lines = text;
    for (int line_number = 1; remaining_lines; line_number++) {
        char *line = strsep(&remaining_lines, "\n");
        if (!is_blank_or_comment(line) && !parse_assignment(line, assignments, error))
            return error_wrap(error, "%s:%d", path, line_number);
    }
    return true;
}

bool expand_environment(const struct strings *entries, struct strings *assignments,
                        struct error *error)
{
    for (int i = 0; i < entries->count; i++) {
        if (!is_env_file(entries->items[i])) {
            strings_add(assignments, xstrdup(entries->items[i]));
        } else if (!read_env_file(entries->items[i], assignments, error)) {
            sanitize_text(error->message);
            return false;
        }
    }
    return true;
}
