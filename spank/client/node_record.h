/* Stores each node's drain record (policy/action/drain_record.h) in two places, because neither is
 * reliable: other tools may overwrite the node's Comment, and StateDir/history/NODE.drains may not
 * be on shared storage. */
#pragma once

#include "policy/action/drain_record.h"
#include "policy/config/directives.h"
#include "spank/client/node_table.h"

/* A zeroed list is empty. */
struct drain_record_list {
    struct drain_record *items;
    int count;
};

/* Returns the record of each of `names`, in their order, merged from the StateDir of `settings` and
 * from the Comments in `table`. A missing or invalid copy counts as empty. Logs a StateDir that
 * cannot be read. The caller frees the list. */
struct drain_record_list load_drain_records(const struct settings *settings,
                                            const struct node_table *table,
                                            const struct strings *names);

/* Frees the records, and leaves `list` empty. */
void drain_record_list_free(struct drain_record_list *list);

/* Returns the record of `node_name` as load_drain_records() does. The caller frees it. */
struct drain_record load_drain_record(const struct settings *settings,
                                      const struct node_table *table, const char *node_name);

/* Writes `record` to the StateDir of `settings` and, if SlurmComments allows it, to the Comment of
 * `node`, whose other text stays. Fails if neither copy was written. */
[[nodiscard]] bool save_drain_record(const struct settings *settings, const node_info_t *node,
                                     const struct drain_record *record, struct error *error);
