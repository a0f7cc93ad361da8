/* Locks, reads and replaces history files. */
#include "policy/history/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/log.h"

enum {
    DIRECTORY_PERMISSIONS = 0755,
    HISTORY_FILE_PERMISSIONS = 0644,
    LOCK_FILE_PERMISSIONS = 0600
};

/* A file of a later format may be larger than ours, and must still be recognized as such. */
enum { MAX_READ_BYTES = 64 * HISTORY_MAX_BYTES };

static char *format_history_path(const char *state_dir, const char *node_name, const char *suffix)
{
    return xformat("%s/" HISTORY_SUBDIRECTORY "/%s.%s", state_dir, node_name, suffix);
}

[[nodiscard]] static bool validate_node_name(const char *node_name, struct error *error)
{
    return (*node_name && !strchr(node_name, '/')) ||
           error_set(error, "\"%s\" is not a node name", node_name);
}

/* Completes `error`, from a function of history_file.h, with `path`. Returns false. */
static bool add_path_to_error(const char *path, struct error *error)
{
    int code = error->code;
    error_format(error, "%s is %s", path, error->message);
    error->code = code;
    return false;
}

[[nodiscard]] static bool read_selected_entries(const char *state_dir, const char *node_name,
                                                enum entry_selection selection,
                                                struct history *history, struct error *error)
{
    *history = (struct history){};
    AUTO_FREE char *path = format_history_path(state_dir, node_name, "json");
    AUTO_FREE char *text = nullptr;
    size_t size;
    if (!validate_node_name(node_name, error) ||
        !read_file(path, MAX_READ_BYTES, &text, &size, error))
        return false;
    return parse_history_file(text, size, selection, history, error) ||
           add_path_to_error(path, error);
}

bool read_history(const char *state_dir, const char *node_name, struct history *history,
                  struct error *error)
{
    return read_selected_entries(state_dir, node_name, ENTRIES_ALL, history, error);
}

bool read_recent_history(const char *state_dir, const char *node_name, struct history *history,
                         struct error *error)
{
    return read_selected_entries(state_dir, node_name, ENTRIES_RECENT, history, error);
}

struct baseline_summary read_baseline_summary(const char *state_dir, const char *node_name)
{
    CLEANUP(history_free) struct history history = {};
    struct error error;
    if (!read_selected_entries(state_dir, node_name, ENTRIES_NONE, &history, &error))
        return (struct baseline_summary){};
    return summarize_baselines(&history);
}

/* Renames the damaged file at `path`. On entry, `error` describes the damage. */
[[nodiscard]] static bool rename_damaged_file(const char *path, struct error *error)
{
    AUTO_FREE char *new_path = xformat("%s.damaged", path);
    if (rename(path, new_path) != 0)
        return error_set_code(error, errno, "%s, and cannot be renamed", error->message);
    log_warning("%s; it is kept as %s", error->message, new_path);
    return true;
}

/* Sets `*new_text` to the content of the file at `path` with `entry` appended. */
[[nodiscard]] static bool compute_new_content(const char *path, const char *node_name,
                                              const struct history_entry *entry, char **new_text,
                                              struct error *error)
{
    AUTO_FREE char *text = nullptr;
    size_t size;
    bool is_damaged;
    if (read_file(path, MAX_READ_BYTES, &text, &size, error)) {
        if (update_history_file(text, size, node_name, entry, new_text, error))
            return true;
        add_path_to_error(path, error);
        is_damaged = error->code == EBADMSG;
    } else {
        is_damaged = error->code == EFBIG;
    }
    bool is_absent = error->code == ENOENT || (is_damaged && rename_damaged_file(path, error));
    return is_absent && update_history_file(nullptr, 0, node_name, entry, new_text, error);
}

/* A failure is reported when open() of the lock file fails. chmod() overrides the umask. */
static void create_directory(const char *path)
{
    if (mkdir(path, DIRECTORY_PERMISSIONS) == 0)
        chmod(path, DIRECTORY_PERMISSIONS);
}

bool append_history_entry(const char *state_dir, const char *node_name,
                          const struct history_entry *entry, struct error *error)
{
    if (!validate_node_name(node_name, error))
        return false;
    AUTO_FREE char *directory = xformat("%s/" HISTORY_SUBDIRECTORY, state_dir);
    create_directory(state_dir);
    create_directory(directory);

    /* Only the owner may open the lock file, or any user could hold the lock. */
    AUTO_FREE char *lock_path = format_history_path(state_dir, node_name, "lock");
    CLEANUP(close_fd)
    int lock_fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, LOCK_FILE_PERMISSIONS);
    if (lock_fd < 0)
        return error_set_code(error, errno, "cannot open %s", lock_path);
    /* On a file system without locks, a rare lost entry is better than no history. */
    while (flock(lock_fd, LOCK_EX) != 0 && errno == EINTR)
        continue;

    /* The write is synced because faulty nodes get power-cycled, and a lost baseline cannot be
     * measured again. */
    AUTO_FREE char *path = format_history_path(state_dir, node_name, "json");
    AUTO_FREE char *text = nullptr;
    return compute_new_content(path, node_name, entry, &text, error) &&
           replace_file(path, text, HISTORY_FILE_PERMISSIONS, WRITE_SYNCED, error);
}
