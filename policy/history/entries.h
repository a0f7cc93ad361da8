/* Derives each node's history entry from a report. */
#pragma once

#include "policy/history/history.h"
#include "policy/report/report.h"

/* The entry of one node, if it has one. */
struct node_entry {
    struct history_entry *entry; /* null if the check has found nothing about the node */
};

struct node_entry_list {
    struct node_entry *items;
    int count;
};

/* Describes struct node_entry, for messages between gates. */
extern const struct schema node_entry_schema;

/* Returns one item for each node of `report`, in the order of its inventory. The caller frees the
 * list. */
struct node_entry_list create_history_entries(const struct report *report);

/* Frees the items of `list` with their entries, and leaves it empty. */
void node_entry_list_free(struct node_entry_list *list);
