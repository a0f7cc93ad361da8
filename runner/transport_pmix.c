/* The transport over PMIx. Each gather and each broadcast is one fence that collects data. */
#include <pmix.h>
#include <stdio.h>
#include <unistd.h>

#include "runner/protocol/version.h"
#include "runner/transport.h"

static struct {
    pmix_proc_t self;
    unsigned timeout_seconds;
    int fence_count;
    /* Of the last fence. Each fence has its own key, because PMIx may cache a value permanently.
     * All keys have the same length, because the shared-memory store of PMIx 4 may confuse a key
     * with one that is its prefix. */
    char key[PMIX_MAX_KEYLEN + 1];
    bool has_contributed; /* to the last fence */
} client;

[[nodiscard]] static bool check_pmix_status(pmix_status_t status, const char *function_name,
                                            struct error *error)
{
    return status == PMIX_SUCCESS ||
           error_set(error, "%s: %s", function_name, PMIx_Error_string(status));
}

static bool open_client(const struct strings *variables, unsigned timeout_seconds, int *rank,
                        struct error *error)
{
    /* The environment takes ownership of the copies. */
    for (int i = 0; i < variables->count; i++)
        putenv(xstrdup(variables->items[i]));
    client.timeout_seconds = timeout_seconds;
    if (!check_pmix_status(PMIx_Init(&client.self, nullptr, 0), "PMIx_Init", error))
        return false;
    *rank = (int)client.self.rank;
    return true;
}

/* Slurm's PMIx server treats a client that exits without this as crashed. */
static void close_client(void)
{
    PMIx_Finalize(nullptr, 0);
}

[[nodiscard]] static bool put_text(const char *text, struct error *error)
{
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)text, strlen(text)}};
    return check_pmix_status(PMIx_Put(PMIX_GLOBAL, client.key, &value), "PMIx_Put", error);
}

/* `pattern` is FENCE_GATHER or FENCE_BROADCAST. `contribution` may be null. */
[[nodiscard]] static bool run_fence(const char *pattern, const char *contribution,
                                    struct error *error)
{
    /* A fence transfers every value that a rank has ever put, so shrink the previous one. */
    if (client.has_contributed && !put_text("-", error))
        return false;
    snprintf(client.key, sizeof client.key, "nc%06d", ++client.fence_count);
    client.has_contributed = contribution != nullptr;
    if ((contribution && !put_text(contribution, error)) ||
        !check_pmix_status(PMIx_Commit(), "PMIx_Commit", error))
        return false;

    pmix_info_t info[2] = {};
    PMIx_Info_load(&info[0], PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL);
    PMIx_Info_load(&info[1], FENCE_PATTERN_KEY, pattern, PMIX_STRING);
    alarm(client.timeout_seconds);
    pmix_status_t status = PMIx_Fence(nullptr, 0, info, COUNT_OF(info));
    alarm(0);
    PMIX_INFO_DESTRUCT(&info[1]);
    return check_pmix_status(status, "PMIx_Fence", error);
}

static bool get_contribution(int rank, struct bytes *data, struct error *error)
{
    pmix_proc_t owner = client.self;
    owner.rank = (pmix_rank_t)rank;
    pmix_value_t *value = nullptr;
    if (!check_pmix_status(PMIx_Get(&owner, client.key, nullptr, 0, &value), "PMIx_Get", error))
        return false;
    bool is_byte_object = value->type == PMIX_BYTE_OBJECT;
    if (is_byte_object)
        bytes_append(data, value->data.bo.bytes, value->data.bo.size);
    PMIX_VALUE_RELEASE(value);
    return is_byte_object || error_set(error, "PMIx_Get: the value is not a byte object");
}

static bool gather_text(const char *text, struct error *error)
{
    return run_fence(FENCE_GATHER, text, error);
}

static bool send_broadcast(const char *text, struct error *error)
{
    return run_fence(FENCE_BROADCAST, text, error);
}

static bool receive_broadcast(struct bytes *data, struct error *error)
{
    return run_fence(FENCE_BROADCAST, nullptr, error) && get_contribution(LEADER_RANK, data, error);
}

const struct runner_transport pmix_transport = {
    .open = open_client,
    .close = close_client,
    .gather = gather_text,
    .get_gathered = get_contribution,
    .send_broadcast = send_broadcast,
    .receive_broadcast = receive_broadcast,
};
