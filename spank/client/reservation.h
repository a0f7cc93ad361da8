/* Slurm reservations: the site's, and the two kinds that nccl-check creates. A function with an
 * `error` fails if slurmctld rejects an RPC or does not respond. */
#pragma once

#include <time.h>

#include "common/error.h"
#include "common/string_list.h"

/* The start of the name of a suspect's quarantine reservation, and of its retest jobs. The node's
 * name follows it. */
#define SUSPECT_PREFIX "nccl-check-"
/* The start of the name of a preemption guard's reservation; see preemption.h. */
#define JOB_RESERVATION_PREFIX "nccl-check.job."

/* The values are bits, so that a query can select several kinds. */
enum reservation_kind {
    RESERVATION_SITE = 1,       /* not created by nccl-check */
    RESERVATION_QUARANTINE = 2, /* keeps users' jobs off a suspect */
    RESERVATION_JOB = 4,        /* a preemption guard */
};

struct reservation {
    char *name;
    char *nodes; /* a hostlist */
    enum reservation_kind kind;
    time_t end_time;
    bool is_maintenance; /* Flags=MAINT: its jobs ignore all other reservations */
};

struct reservation_list {
    struct reservation *items;
    int count;
};

/* Overwrites `list` with the reservations that are active now. It is empty on failure. */
[[nodiscard]] bool load_reservations(struct reservation_list *list, struct error *error);

/* Frees the items, and leaves `list` empty. */
void reservation_list_free(struct reservation_list *list);

/* Returns true if `name`, of a job or a reservation, starts with SUSPECT_PREFIX. It may be null. */
bool has_suspect_prefix(const char *name);

/* Returns the kind of the reservation `name`; RESERVATION_SITE if `name` is null. */
enum reservation_kind get_reservation_kind(const char *name);

/* Returns the first reservation of `kind` in `list` that contains `node_name`, or null. */
const struct reservation *find_reservation(const struct reservation_list *list,
                                           const char *node_name, enum reservation_kind kind);

/* Returns the nodes of the reservations in `list` whose kind is in `kind_mask`, a bitwise OR of
 * enum reservation_kind. A name may repeat. The caller frees the result. */
struct strings list_reserved_nodes(const struct reservation_list *list, unsigned kind_mask);

struct reservation_request {
    /* Must be unique: a reservation that has ended keeps its name for some minutes. */
    const char *name;
    const struct strings *nodes;
    const char *job_user; /* may use the reservation besides root; may be null */
    time_t end_time;
    bool ends_without_job; /* Slurm deletes it once it has had no job for two minutes */
};

/* Creates the reservation of `request`, which starts at once. Jobs that already run on its nodes
 * continue. `existing` lists the active reservations, which it may overlap. */
[[nodiscard]] bool create_reservation(const struct reservation_list *existing,
                                      const struct reservation_request *request,
                                      struct error *error);

/* Sets the end of the reservation `name` to `end_time`. */
[[nodiscard]] bool set_reservation_end(const char *name, time_t end_time, struct error *error);

/* Deletes the reservation `name`, or ends it now if a job still uses it. Succeeds if it does not
 * exist. */
[[nodiscard]] bool end_reservation(const char *name, struct error *error);

/* Ends each quarantine reservation that contains `node_name`. On failure the node may still be
 * reserved. */
[[nodiscard]] bool release_quarantined_node(const char *node_name, struct error *error);
