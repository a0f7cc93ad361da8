/* Reads and writes StateDir/history/NODE.json, which only that node writes. history_file.h
 * describes its content. The directory also has names that do not end in .json: locks, temporary
 * files, damaged files and drain records. The functions that read are thread-safe. */
#pragma once

#include "policy/history/baseline_summary.h"
#include "policy/history/history_file.h"

/* The subdirectory of StateDir that has the histories. */
#define HISTORY_SUBDIRECTORY "history"

/* Appends a copy of `entry` to the history of `node_name` under `state_dir`, and updates the
 * baselines. Creates the directories and the file if necessary. Blocks while another writer holds
 * the lock, so the caller must enforce a deadline.
 *
 * A damaged file is renamed and replaced by a new one, with a logged warning. Fails, and leaves the
 * file unchanged, if it is of a later format or cannot be read or written. */
[[nodiscard]] bool append_history_entry(const char *state_dir, const char *node_name,
                                        const struct history_entry *entry, struct error *error);

/* Reads the history of `node_name` under `state_dir` into `history`, which the caller frees, and
 * which is zeroed on failure. Omits invalid series, entries and measurements. The error's code is
 * ENOENT if there is no file, EBADMSG if it is damaged, and ENOTSUP if it is of a later format. */
[[nodiscard]] bool read_history(const char *state_dir, const char *node_name,
                                struct history *history, struct error *error);

/* Like read_history(), but faster, because it may omit entries. It includes those of
 * ENTRIES_RECENT. */
[[nodiscard]] bool read_recent_history(const char *state_dir, const char *node_name,
                                       struct history *history, struct error *error);

/* Returns summarize_baselines() of the history of `node_name` under `state_dir`, without parsing
 * its entries. The summary is empty if there is no valid file. The caller frees it. */
struct baseline_summary read_baseline_summary(const char *state_dir, const char *node_name);
