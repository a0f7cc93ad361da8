/* Reads slurm.conf: includes, comments, continuation lines and the syntax of directives. */
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "common/file.h"
#include "common/string_util.h"
#include "common/suggestion.h"
#include "policy/config/slurm_conf.h"

#define DIRECTIVE_KEYWORD "NcclCheck"

/* The state of reading a slurm.conf with all its includes. */
struct reader {
    struct slurm_conf *conf;
    const char *directory; /* the base of relative includes, at any depth */
    size_t remaining_bytes;
    int remaining_file_count; /* 0 stops the reading of further files */
    int include_depth;
};

/* The position in one file. */
struct source {
    const char *path;
    char *remaining_lines; /* null at the end of the file */
    int line_number;
};

static void read_conf_file(struct reader *reader, const char *path, const char *location);

static char *format_location(const struct source *source)
{
    return xformat("%s:%d", source->path, source->line_number);
}

static char *read_next_line(struct source *source)
{
    source->line_number++;
    return strsep(&source->remaining_lines, "\n");
}

static bool starts_with_keyword(const char *text, const char *keyword)
{
    return strncasecmp(text, keyword, strlen(keyword)) == 0;
}

/* Removes an unescaped backslash from the end of `line`. Returns true if there was one. */
static bool strip_continuation(char *line)
{
    size_t end = strlen(line);
    while (end > 0 && strchr(BLANK_CHARACTERS, line[end - 1]))
        end--;
    size_t backslash_count = 0;
    while (backslash_count < end && line[end - 1 - backslash_count] == '\\')
        backslash_count++;
    bool is_continued = backslash_count % 2;
    if (is_continued)
        line[end - 1] = '\0';
    return is_continued;
}

/* Ends `line` at its comment. Returns the text after the '#', or null if there is no comment. */
static char *strip_comment(char *line, bool respects_quotes)
{
    bool is_quoted = false;
    for (char *cursor = line; *cursor; cursor++) {
        if (*cursor == '\\' && cursor[1]) {
            cursor++;
        } else if (*cursor == '"' && respects_quotes) {
            is_quoted = !is_quoted;
        } else if (*cursor == '#' && !is_quoted) {
            *cursor = '\0';
            return cursor + 1;
        }
    }
    return nullptr;
}

/* Returns the text after DIRECTIVE_KEYWORD, or null if `comment` is null or starts otherwise. */
static char *get_directive_text(char *comment)
{
    if (!comment || !starts_with_keyword(comment, DIRECTIVE_KEYWORD))
        return nullptr;
    char *text = comment + strlen(DIRECTIVE_KEYWORD);
    if (*text == ':')
        return text + 1;
    return !*text || strchr(BLANK_CHARACTERS, *text) ? text : nullptr;
}

/* Appends `text` and its continuation lines from `source` to `*joined`. */
[[nodiscard]] static bool join_directive_lines(struct source *source, char *text, char **joined,
                                               struct error *error)
{
    for (;;) {
        strip_comment(text, true);
        bool is_continued = strip_continuation(text);
        xappend(joined, "%s ", text);
        if (strlen(*joined) > DIRECTIVE_MAX_BYTES)
            return error_set(error, "a directive may be at most %d bytes long",
                             DIRECTIVE_MAX_BYTES);
        if (!is_continued)
            return true;
        if (!source->remaining_lines || *skip_blanks(source->remaining_lines) != '#')
            return error_set(error, "the line after a final \\ must start with #");
        char *comment = skip_blanks(read_next_line(source)) + 1;
        text = get_directive_text(comment) ? get_directive_text(comment) : comment;
    }
}

static void parse_directive_pairs(struct slurm_conf *conf, char *text, struct directive *directive)
{
    char *invalid_text =
        split_key_values(text, DIRECTIVE_MAX_BYTES, &directive->pairs, &directive->pair_count);
    directive->has_syntax_error = invalid_text != nullptr;
    if (invalid_text)
        slurm_conf_add_error(conf, directive->location, "%.*s: %s",
                             (int)strcspn(invalid_text, BLANK_CHARACTERS), invalid_text,
                             starts_with_key_value(invalid_text)
                                 ? "close the quote"
                                 : "write Key=Value, and quote a value with spaces");
}

static void read_directive(struct slurm_conf *conf, struct source *source, char *text)
{
    AUTO_FREE char *location = format_location(source);
    if (conf->directive_count >= DIRECTIVE_MAX_COUNT) {
        slurm_conf_add_error(conf, location, "there may be at most %d directives",
                             DIRECTIVE_MAX_COUNT);
        source->remaining_lines = nullptr;
        return;
    }
    struct directive *directive = PUSH(conf->directives, conf->directive_count);
    directive->location = STEAL(location);
    AUTO_FREE char *joined = nullptr;
    struct error error;
    if (join_directive_lines(source, text, &joined, &error))
        parse_directive_pairs(conf, joined, directive);
    else
        slurm_conf_add_error(conf, directive->location, "%s", error.message);
}

/* Returns true if `comment` is DIRECTIVE_KEYWORD or a misspelling of it, followed by Key=Value. */
static bool resembles_directive(char *comment)
{
    char *word = skip_blanks(comment);
    if (tolower((unsigned char)*word) != 'n')
        return false;
    size_t length = strcspn(word, BLANK_CHARACTERS ":");
    if (!starts_with_key_value(word + length + (word[length] == ':')))
        return false;
    AUTO_FREE char *keyword = xstrndup(word, length);
    return find_nearest_name(keyword, &(struct strings){(char *[]){DIRECTIVE_KEYWORD}, 1}) !=
           nullptr;
}

/* A comment that may be meant as a directive is an error: to ignore it could disable the check. */
static void reject_ambiguous_comment(struct slurm_conf *conf, const struct source *source,
                                     char *comment)
{
    if (!comment || !resembles_directive(comment))
        return;
    AUTO_FREE char *location = format_location(source);
    slurm_conf_add_error(conf, location,
                         "start a directive on a line of its own with #" DIRECTIVE_KEYWORD
                         ", or switch it off with ##" DIRECTIVE_KEYWORD);
}

/* Allocates the path of the include `name`, in which %c stands for ClusterName. */
static char *resolve_include_path(const struct reader *reader, const char *name)
{
    char *path = *name == '/' ? xstrdup("") : xformat("%s/", reader->directory);
    const char *cluster_name = slurm_conf_get_setting(reader->conf, "ClusterName");
    for (const char *match; *cluster_name && (match = strstr(name, "%c"));
         name = match + strlen("%c"))
        xappend(&path, "%.*s%s", (int)(match - name), name, cluster_name);
    xappend(&path, "%s", name);
    return path;
}

static void read_include(struct reader *reader, const struct source *source, char *name)
{
    name[strcspn(name, BLANK_CHARACTERS)] = '\0';
    AUTO_FREE char *location = format_location(source);
    AUTO_FREE char *path = resolve_include_path(reader, name);
    if (reader->include_depth >= SLURM_CONF_MAX_INCLUDE_DEPTH && reader->remaining_file_count > 0) {
        slurm_conf_add_error(reader->conf, location,
                             "includes nest over %d deep: does %s include itself?",
                             SLURM_CONF_MAX_INCLUDE_DEPTH, path);
        reader->remaining_file_count = 0;
    } else if (!strchr(name, '*')) { /* Slurm ignores an include with a wildcard */
        reader->include_depth++;
        read_conf_file(reader, path, location);
        reader->include_depth--;
    }
}

/* Slurm converts ClusterName to lower case. */
static void add_setting(struct slurm_conf *conf, const struct key_value *pair)
{
    struct key_value *setting = PUSH(conf->settings, conf->setting_count);
    *setting = (struct key_value){xstrdup(pair->key), xstrdup(pair->value)};
    if (strcasecmp(pair->key, "ClusterName") == 0)
        for (char *cursor = setting->value; *cursor; cursor++)
            *cursor = (char)tolower((unsigned char)*cursor);
}

/* Reads one of Slurm's own lines. Syntax errors are ignored, because Slurm reports them. */
static void read_statement(struct reader *reader, const struct source *source, char *text)
{
    struct slurm_conf *conf = reader->conf;
    if (starts_with_keyword(text, "Include") && isspace((unsigned char)text[strlen("Include")])) {
        read_include(reader, source, skip_blanks(text + strlen("Include")));
        return;
    }
    if (starts_with_keyword(text, "NodeName")) {
        strings_add(&conf->node_lines, xstrdup(text));
        return;
    }
    bool is_partition = starts_with_keyword(text, "PartitionName");
    struct key_value *pairs = nullptr;
    int pair_count = 0;
    split_key_values(text, is_partition ? 1 : SLURM_CONF_MAX_PAIRS_PER_LINE, &pairs, &pair_count);
    for (int i = 0; i < pair_count; i++) {
        const char *value = pairs[i].value;
        if (!is_partition)
            add_setting(conf, &pairs[i]);
        else if (strcasecmp(value, "DEFAULT") != 0 && !strings_contain(&conf->partitions, value))
            strings_add(&conf->partitions, xstrdup(value));
    }
    key_values_free(pairs, pair_count);
}

static void read_lines(struct reader *reader, struct source *source)
{
    struct slurm_conf *conf = reader->conf;
    /* The lines of a statement are joined in place, as they only move towards the buffer's start.
     */
    char *statement = nullptr, *statement_end = nullptr;
    while (source->remaining_lines && conf->errors.count < SLURM_CONF_MAX_ERROR_COUNT) {
        char *line = read_next_line(source);
        char *comment = strip_comment(line, false);
        if (!*skip_blanks(line) && get_directive_text(comment))
            read_directive(conf, source, get_directive_text(comment));
        else
            reject_ambiguous_comment(conf, source, comment);
        bool is_continued = strip_continuation(line);
        if (!statement)
            statement = statement_end = line;
        size_t length = strlen(line);
        memmove(statement_end, line, length + 1);
        statement_end += length;
        if (statement_end - statement > SLURM_CONF_MAX_LINE_BYTES) {
            AUTO_FREE char *location = format_location(source);
            slurm_conf_add_error(conf, location, "a line may be at most %d MiB long",
                                 SLURM_CONF_MAX_LINE_BYTES >> 20);
            return;
        }
        if (!is_continued || !source->remaining_lines) {
            read_statement(reader, source, skip_blanks(statement));
            statement = nullptr;
        }
    }
}

/* `location` is that of the Include line, or `path` itself for the top file. */
static void read_conf_file(struct reader *reader, const char *path, const char *location)
{
    struct slurm_conf *conf = reader->conf;
    if (reader->remaining_file_count <= 0)
        return;
    if (--reader->remaining_file_count == 0) {
        slurm_conf_add_error(conf, location, "there may be at most %d files",
                             SLURM_CONF_MAX_FILE_COUNT);
        return;
    }
    AUTO_FREE char *text = nullptr;
    size_t size;
    struct error error;
    if (read_file(path, reader->remaining_bytes, &text, &size, &error)) {
        reader->remaining_bytes -= size;
        if (normalize_text(text, size, &error))
            read_lines(reader, &(struct source){.path = path, .remaining_lines = text});
        else
            slurm_conf_add_error(conf, path, "%s", error.message);
    } else if (error.code == EFBIG) {
        slurm_conf_add_error(conf, location, "the configuration may be at most %d MiB in all",
                             SLURM_CONF_MAX_BYTES >> 20);
        reader->remaining_file_count = 0;
    } else {
        slurm_conf_add_error(conf, location, "cannot read %s: %s",
                             reader->include_depth ? path : "the file", strerror(error.code));
    }
}

void slurm_conf_read(struct slurm_conf *conf, const char *path)
{
    *conf = (struct slurm_conf){};
    AUTO_FREE char *path_copy = xstrdup(path);
    struct reader reader = {
        .conf = conf,
        .directory = dirname(path_copy),
        .remaining_bytes = SLURM_CONF_MAX_BYTES,
        .remaining_file_count = SLURM_CONF_MAX_FILE_COUNT + 1, /* reaching 0 is the error */
    };
    read_conf_file(&reader, path, path);
}
