/* Finds reports and histories in the StateDir of each partition. */
#pragma once

#include "cli/render/renderer.h"
#include "policy/history/store.h"

/* The arguments of a command that reads StateDir, and the directories that they select. */
struct state_query {
    const char *argument;            /* the positional argument, or null */
    const struct renderer *renderer; /* null for --json */
    const char *conf_path;
    bool is_conf_path_given; /* with -f */
    const char *partition;   /* null: all */
    struct strings state_dirs;
    /* `state_dirs` for messages, followed by any error in slurm.conf, which may have hidden one. */
    char *state_dirs_text;
};

/* Sets `state_dirs` and `state_dirs_text` of `query` from its slurm.conf. Invalid directives are
 * skipped, so that they cannot keep a report from the administrator. Fails if the partition is
 * unknown, or if a slurm.conf that -f or -p requires is unreadable. */
[[nodiscard]] bool state_query_resolve_directories(struct state_query *query, struct error *error);

/* Frees the directories of `query`. */
void state_query_free(struct state_query *query);

/* Appends to `paths` the files SUBDIRECTORY/PREFIX*.json of each StateDir of `query`, in no order.
 * A missing directory counts as empty. If one is unreadable, lists the others and then fails. */
[[nodiscard]] bool list_state_files(const struct state_query *query, const char *subdirectory,
                                    const char *prefix, struct strings *paths, struct error *error);

/* read_history() or read_recent_history(). */
typedef bool history_reader(const char *state_dir, const char *node_name, struct history *history,
                            struct error *error);

/* Reads with `reader` the history of `node_name` from the StateDir of `query` that has its latest
 * check. The caller frees `history`, which is zeroed on failure. Fails if no StateDir has a
 * readable history: with the first error other than ENOENT, or else with that code. Thread-safe. */
[[nodiscard]] bool find_history(const struct state_query *query, history_reader *reader,
                                const char *node_name, struct history *history,
                                struct error *error);

/* Returns the time of the last entry of `history` in seconds since the epoch, or 0 if it has none.
 */
int64_t get_last_check_time(const struct history *history);
