/* The content of a history file. Only this module knows its layout, and it does no I/O.
 *
 * Format 1 is one JSON object, with the keys in history_json.c. Its first line has all but the
 * entries, so that the baselines can be read without them. Each entry then has a line of its own,
 * so that a reader can skip old ones. The parsers also accept any other layout of the same JSON.
 *
 * A series, entry or measurement that does not match its schema does not make the file damaged: it
 * may be for a test of a later release. A parser omits it, and a writer preserves it. */
#pragma once

#include "policy/history/history.h"

/* A writer removes old entries to keep a file within this size. */
enum { HISTORY_MAX_BYTES = 256 << 10 };

enum { RECENT_ENTRY_COUNT = 16 };

/* Which entries a parser must return. */
enum entry_selection {
    ENTRIES_ALL,
    /* The newest RECENT_ENTRY_COUNT, each that flags the node, and those after such a one up to the
     * next in which the node is healthy. */
    ENTRIES_RECENT,
    ENTRIES_NONE,
};

/* Decodes `text`, which has `size` bytes and then a NUL, into `history`. It includes at least the
 * entries of `selection`. The caller frees `history`, which is zeroed on failure. The error's code
 * and message are then ENOTSUP and "of a later format", or EBADMSG and "damaged". */
[[nodiscard]] bool parse_history_file(const char *text, size_t size, enum entry_selection selection,
                                      struct history *history, struct error *error);

/* Sets `*new_text`, which the caller frees, to the `size` bytes of `text` with `entry` appended and
 * the baselines updated. A null `text` starts a new history of `node_name`. Preserves unknown keys,
 * and removes old entries that exceed HISTORY_MAX_BYTES. Fails as parse_history_file() does. */
[[nodiscard]] bool update_history_file(const char *text, size_t size, const char *node_name,
                                       const struct history_entry *entry, char **new_text,
                                       struct error *error);
