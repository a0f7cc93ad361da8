/* The RPCs that read, create and end reservations. */
#include "spank/client/reservation.h"

#include <string.h>

#include "spank/client/compat.h"
#include "spank/client/hostlist.h"

/* The tolerated difference between this machine's clock and slurmctld's. */
enum { CLOCK_SKEW_SECONDS = 60 };
enum { UNUSED_RESERVATION_TIMEOUT_SECONDS = 120 };

bool has_suspect_prefix(const char *name)
{
    return starts_with(or_empty(name), SUSPECT_PREFIX);
}

enum reservation_kind get_reservation_kind(const char *name)
{
    if (has_suspect_prefix(name))
        return RESERVATION_QUARANTINE;
    return starts_with(or_empty(name), JOB_RESERVATION_PREFIX) ? RESERVATION_JOB : RESERVATION_SITE;
}

bool load_reservations(struct reservation_list *list, struct error *error)
{
    *list = (struct reservation_list){};
    reserve_info_msg_t *reply = nullptr;
    if (slurm_load_reservations(0, &reply) != SLURM_SUCCESS)
        return error_set(error, "cannot read the reservations: slurm_load_reservations: %s",
                         get_slurm_error_text());
    time_t now = time(nullptr);
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const reserve_info_t *info = &reply->reservation_array[i];
        if (info->start_time <= now + CLOCK_SKEW_SECONDS && info->end_time > now)
            *PUSH(list->items, list->count) = (struct reservation){
                .name = xstrdup(or_empty(info->name)),
                .nodes = xstrdup(or_empty(info->node_list)),
                .kind = get_reservation_kind(info->name),
                .end_time = info->end_time,
                .is_maintenance = (info->flags & RESERVE_FLAG_MAINT) != 0,
            };
    }
    slurm_free_reservation_info_msg(reply);
    return true;
}

void reservation_list_free(struct reservation_list *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].nodes);
    }
    free(list->items);
    *list = (struct reservation_list){};
}

const struct reservation *find_reservation(const struct reservation_list *list,
                                           const char *node_name, enum reservation_kind kind)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i].kind == kind && hostlist_contains(list->items[i].nodes, node_name))
            return &list->items[i];
    return nullptr;
}

struct strings list_reserved_nodes(const struct reservation_list *list, unsigned kind_mask)
{
    AUTO_FREE char *hostlist = nullptr;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].kind & kind_mask)
            xappend(&hostlist, ",%s", list->items[i].nodes);
    return hostlist_expand(hostlist);
}

static uint64_t choose_reservation_flags(const struct reservation_list *existing,
                                         const struct reservation_request *request)
{
    uint64_t flags = RESERVE_FLAG_IGN_JOBS | RESERVE_FLAG_OVERLAP;
    /* A retest job also uses peers, which are outside the suspect's reservation, and it may still
     * be pending when the reservation ends. */
    if (get_reservation_kind(request->name) == RESERVATION_QUARANTINE)
        flags |= RESERVE_FLAG_FLEX | RESERVE_FLAG_NO_HOLD_JOBS;
    if (request->ends_without_job)
        flags |= RESERVE_FLAG_PURGE_COMP;
    /* In Slurm 26.05, OVERLAP alone does not give access to the nodes of a site's reservation. */
    for (int i = 0; i < existing->count; i++)
        if (existing->items[i].kind == RESERVATION_SITE &&
            hostlist_contains_any(existing->items[i].nodes, request->nodes))
            flags |= RESERVE_FLAG_MAINT;
    return flags;
}

bool create_reservation(const struct reservation_list *existing,
                        const struct reservation_request *request, struct error *error)
{
    AUTO_FREE char *hostlist = hostlist_compress(request->nodes);
    AUTO_FREE char *users = request->job_user && strcmp(request->job_user, "root") != 0
                                ? xformat("root,%s", request->job_user)
                                : xstrdup("root");
    resv_desc_msg_t description;
    slurm_init_resv_desc_msg(&description);
    description.name = (char *)request->name;
    description.node_list = hostlist;
    description.users = users;
    /* The start is in the past, because Slurm rejects an end in the same second as the start. */
    description.start_time = time(nullptr) - CLOCK_SKEW_SECONDS;
    description.end_time = request->end_time;
    description.flags = choose_reservation_flags(existing, request);
    if (request->ends_without_job)
        description.purge_comp_time = UNUSED_RESERVATION_TIMEOUT_SECONDS;
    char *name = slurm_create_reservation(&description);
    if (!name)
        return error_set(error, "cannot reserve %s for %s: slurm_create_reservation: %s", hostlist,
                         users, get_slurm_error_text());
    free_reservation_name(name);
    return true;
}

bool set_reservation_end(const char *name, time_t end_time, struct error *error)
{
    resv_desc_msg_t update;
    slurm_init_resv_desc_msg(&update);
    update.name = (char *)name;
    update.end_time = end_time;
    return slurm_update_reservation(&update) == SLURM_SUCCESS ||
           error_set(error, "cannot set the end of reservation %s: slurm_update_reservation: %s",
                     name, get_slurm_error_text());
}

bool end_reservation(const char *name, struct error *error)
{
    reservation_name_msg_t request = {.name = (char *)name};
    if (slurm_delete_reservation(&request) == SLURM_SUCCESS || errno == ESLURM_RESERVATION_INVALID)
        return true;
    /* Slurm does not delete a reservation that a job uses. */
    return set_reservation_end(name, time(nullptr), error);
}

bool release_quarantined_node(const char *node_name, struct error *error)
{
    CLEANUP(reservation_list_free) struct reservation_list list = {};
    if (!load_reservations(&list, error))
        return false;
    for (int i = 0; i < list.count; i++) {
        const struct reservation *reservation = &list.items[i];
        if (reservation->kind == RESERVATION_QUARANTINE &&
            hostlist_contains(reservation->nodes, node_name) &&
            !end_reservation(reservation->name, error))
            return false;
    }
    return true;
}
