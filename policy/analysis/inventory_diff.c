/* Compares the inventory of each node with those of the other nodes of its class. */
#include "policy/analysis/inventory_diff.h"

#include <string.h>
#include <sys/param.h>

#include "common/string_util.h"
#include "policy/analysis/causes.h"
#include "policy/analysis/nic_finding.h"
#include "policy/analysis/switch_outage.h"

/* A node's NICs are compared with those of this many peers, which keeps the time linear. */
enum { MAX_SAMPLED_PEER_COUNT = 16 };

/* The started nodes of one class. A peer index is a position in `node_indexes`. */
struct peer_group {
    const struct check *check;
    struct inventory_diff *diffs; /* by node index */
    int *node_indexes;
    int count;
};

/* Returns a property of `node` as a number, or 0 if it is unknown or false. `key` selects a GPU or
 * a value to compare with. */
typedef double property_getter(const struct node *node, const void *key);

static const struct node *get_peer(const struct peer_group *peers, int peer_index)
{
    return &peers->check->nodes[peers->node_indexes[peer_index]];
}

static void add_symptom(const struct peer_group *peers, int peer_index, enum symptom symptom)
{
    symptom_set_add(&peers->diffs[peers->node_indexes[peer_index]].symptoms, symptom);
}

static void inventory_diff_free(struct inventory_diff *diff)
{
    free(diff->nic_name);
    free(diff->description);
}

/* Takes ownership of the strings of `difference`. The description that a node keeps is that of its
 * first difference that fails it, so the callers run in the order of causes.c. */
static void add_difference(const struct peer_group *peers, int peer_index,
                           struct inventory_diff difference)
{
    add_symptom(peers, peer_index, difference.described_symptom);
    struct inventory_diff *diff = &peers->diffs[peers->node_indexes[peer_index]];
    if (find_node_failing_cause(SYMPTOM_SET(diff->described_symptom))) {
        inventory_diff_free(&difference);
        return;
    }
    difference.symptoms = diff->symptoms;
    inventory_diff_free(diff);
    *diff = difference;
}

/* Returns a difference that concerns no single GPU or NIC. It has a copy of `description`. */
static struct inventory_diff create_node_difference(enum symptom symptom, const char *description)
{
    return (struct inventory_diff){.described_symptom = symptom,
                                   .local_gpu_index = NO_INDEX,
                                   .description = xstrdup(description)};
}

/* Returns the value that more than half of `peers`, and at least MIN_MAJORITY_NODE_COUNT, have, or
 * else 0. This is the Boyer-Moore majority vote. */
static double find_majority_value(const struct peer_group *peers, property_getter *get_value,
                                  const void *key)
{
    double candidate = 0;
    int vote_count = 0, match_count = 0;
    for (int i = 0; i < peers->count; i++) {
        double value = get_value(get_peer(peers, i), key);
        if (vote_count == 0)
            candidate = value;
        vote_count += value == candidate ? 1 : -1;
    }
    for (int i = 0; i < peers->count; i++)
        match_count += get_value(get_peer(peers, i), key) == candidate;
    return is_inventory_majority(match_count, peers->count) ? candidate : 0;
}

static double get_nvlink_count(const struct node *node, const void *local_gpu_index)
{
    return node->gpus[*(const int *)local_gpu_index].active_nvlink_count;
}

static double get_pcie_width(const struct node *node, const void *local_gpu_index)
{
    return node->gpus[*(const int *)local_gpu_index].pcie_width;
}

/* A fast path for the common case. */
static bool have_same_gpu_links(const struct peer_group *peers)
{
    const struct node *first = get_peer(peers, 0);
    for (int i = 1; i < peers->count; i++) {
        const struct gpu *gpus = get_peer(peers, i)->gpus;
        for (int gpu_index = 0; gpu_index < first->gpu_count; gpu_index++)
            if (gpus[gpu_index].active_nvlink_count != first->gpus[gpu_index].active_nvlink_count ||
                gpus[gpu_index].pcie_width != first->gpus[gpu_index].pcie_width)
                return false;
    }
    return true;
}

static void compare_gpu_property(const struct peer_group *peers, property_getter *get_value,
                                 enum symptom symptom, const char *unit)
{
    for (int gpu_index = 0; gpu_index < get_peer(peers, 0)->gpu_count; gpu_index++) {
        double expected_value = find_majority_value(peers, get_value, &gpu_index);
        for (int i = 0; i < peers->count; i++) {
            const struct node *node = get_peer(peers, i);
            double value = get_value(node, &gpu_index);
            if (value > 0 && value < expected_value)
                add_difference(peers, i,
                               (struct inventory_diff){
                                   .described_symptom = symptom,
                                   .local_gpu_index = gpu_index,
                                   .description = xformat("GPU %d has %.0f %s, its peers %.0f",
                                                          node->gpus[gpu_index].slurm_index, value,
                                                          unit, expected_value),
                               });
        }
    }
}

static bool uses_sockets(const struct node *node)
{
    return symptom_set_contains(node->symptoms, SYMPTOM_SOCKETS);
}

static double uses_rdma(const struct node *node, const void *)
{
    return does_node_use_rdma(node);
}

static double uses_gdr(const struct node *node, const void *)
{
    return symptom_set_contains(node->symptoms, SYMPTOM_GDR_IN_USE);
}

static bool have_same_nics(const struct peer_group *peers)
{
    for (int i = 1; i < peers->count; i++)
        if (!have_same_nic_inventory(get_peer(peers, 0), get_peer(peers, i)))
            return false;
    return true;
}

/* Fills `sample` with at most MAX_SAMPLED_PEER_COUNT of `peers` other than the one at `peer_index`,
 * evenly spaced. Returns their number. */
static int sample_other_peers(const struct peer_group *peers, int peer_index,
                              const struct node *sample[MAX_SAMPLED_PEER_COUNT])
{
    int other_count = peers->count - 1, sample_count = MIN(other_count, MAX_SAMPLED_PEER_COUNT);
    for (int i = 0; i < sample_count; i++) {
        int other_index = i * other_count / sample_count;
        sample[i] = get_peer(peers, other_index + (other_index >= peer_index));
    }
    return sample_count;
}

static void compare_nics(const struct peer_group *peers)
{
    bool needs_peers = !have_same_nics(peers);
    for (int i = 0; i < peers->count; i++) {
        const struct node *node = get_peer(peers, i), *sample[MAX_SAMPLED_PEER_COUNT] = {};
        if (!needs_peers && node->prior.nic_count == 0)
            continue;
        int sample_count = needs_peers ? sample_other_peers(peers, i, sample) : 0;
        struct nic_finding finding = evaluate_nics(node, sample, sample_count);
        if (finding.severity == NIC_SEVERITY_NONE)
            continue;
        if (finding.symptom == SYMPTOM_PORT_DOWN &&
            is_switch_down(peers->check, peers->node_indexes[i], finding.nic_name))
            finding.symptom = SYMPTOM_SWITCH_DOWN;
        add_difference(peers, i,
                       (struct inventory_diff){
                           .described_symptom = finding.symptom,
                           .is_unconfirmed = finding.severity == NIC_SEVERITY_SUSPECT,
                           .local_gpu_index = NO_INDEX,
                           .nic_name = finding.nic_name,
                           .rerouted_rail_mask = finding.rerouted_rail_mask,
                           .description = finding.description,
                       });
    }
}

/* The launcher creates such services for job steps, so their absence is no fault of the node. */
static bool lacks_cxi_service(const struct node *node)
{
    return symptom_set_contains_all(node->symptoms,
                                    SYMPTOM_SET(SYMPTOM_NO_FABRIC_DOMAIN, SYMPTOM_CXI_NIC));
}

static void compare_transports(const struct peer_group *peers)
{
    bool most_use_rdma = find_majority_value(peers, uses_rdma, nullptr) > 0;
    bool most_use_gdr = find_majority_value(peers, uses_gdr, nullptr) > 0;
    for (int i = 0; i < peers->count; i++) {
        if (lacks_cxi_service(get_peer(peers, i)))
            continue;
        if (most_use_rdma && uses_sockets(get_peer(peers, i)))
            add_difference(peers, i,
                           create_node_difference(SYMPTOM_SOCKETS_UNLIKE_PEERS,
                                                  "on TCP sockets, its peers on RDMA"));
        else if (most_use_gdr && uses_gdr(get_peer(peers, i), nullptr) == 0)
            add_symptom(peers, i, SYMPTOM_NO_GDR_UNLIKE_PEERS);
    }
}

static bool has_imex_failure(const struct node *node)
{
    return symptom_set_contains(node->symptoms, SYMPTOM_NO_IMEX);
}

/* Each rank tests IMEX on its own node. A shared node may have another job's channel, so it does
 * not show that the site provides one. */
static void compare_imex(const struct peer_group *peers)
{
    int working_count = 0, failure_count = 0;
    for (int i = 0; i < peers->count; i++) {
        const struct node *node = get_peer(peers, i);
        if (has_imex_failure(node))
            failure_count++;
        else if (symptom_set_contains(node->symptoms, SYMPTOM_IMEX_IN_USE) && !is_node_shared(node))
            working_count++;
    }
    bool has_majority = is_inventory_majority(working_count, working_count + failure_count);
    if (!has_majority && !(working_count == 1 && failure_count == 1))
        return;
    for (int i = 0; i < peers->count; i++) {
        if (!has_imex_failure(get_peer(peers, i)))
            continue;
        struct inventory_diff difference = create_node_difference(
            SYMPTOM_NO_IMEX_UNLIKE_PEERS, "IMEX fails, but works on its peers");
        difference.is_unconfirmed = !has_majority;
        add_difference(peers, i, difference);
    }
}

static double has_nccl_version(const struct node *node, const void *version)
{
    return strcmp(node->nccl_version, version) == 0;
}

/* Returns the NCCL version of the majority of `peers`, or null. */
static const char *find_majority_nccl_version(const struct peer_group *peers)
{
    /* Such a version is on two adjacent peers or on the last one, so no other needs counting. */
    for (int i = 0; i < peers->count; i++) {
        const char *version = get_peer(peers, i)->nccl_version;
        bool is_candidate =
            i + 1 == peers->count || has_nccl_version(get_peer(peers, i + 1), version) > 0;
        if (is_candidate && find_majority_value(peers, has_nccl_version, version) > 0)
            return version;
    }
    return nullptr;
}

static void compare_nccl_versions(const struct peer_group *peers)
{
    const char *expected_version = find_majority_nccl_version(peers);
    for (int i = 0; expected_version && i < peers->count; i++)
        if (has_nccl_version(get_peer(peers, i), expected_version) == 0)
            add_symptom(peers, i, SYMPTOM_NCCL_VERSION_UNLIKE_PEERS);
}

static bool has_inventory(const struct node *node)
{
    return *node->gpu_model != '\0';
}

/* Returns the symptoms that describe the job as a whole, across classes. */
static symptom_set collect_job_symptoms(const struct check *check)
{
    symptom_set symptoms = {};
    const struct node *first = nullptr;
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct node *node = &check->nodes[node_index];
        if (!has_inventory(node))
            continue;
        if (!first)
            first = node;
        if (strcmp(node->gpu_model, first->gpu_model) != 0)
            symptom_set_add(&symptoms, SYMPTOM_MIXED_MODELS);
        if (strcmp(node->nccl_version, first->nccl_version) != 0 ||
            strcmp(node->driver_version, first->driver_version) != 0)
            symptom_set_add(&symptoms, SYMPTOM_MIXED_VERSIONS);
    }
    return symptoms;
}

/* Fills `peers` with the nodes of `node_class`, and compares them. */
static void compare_class(struct peer_group *peers, int node_class, bool has_mixed_versions)
{
    peers->count = 0;
    for (int node_index = node_class; node_index < peers->check->node_count; node_index++)
        if (peers->check->nodes[node_index].node_class == node_class)
            peers->node_indexes[peers->count++] = node_index;
    if (!have_same_gpu_links(peers)) {
        compare_gpu_property(peers, get_nvlink_count, SYMPTOM_NVLINK_DOWN, "NVLinks up");
        compare_gpu_property(peers, get_pcie_width, SYMPTOM_PCIE_NARROW, "PCIe lanes");
    }
    compare_nics(peers);
    compare_transports(peers);
    compare_imex(peers);
    if (has_mixed_versions)
        compare_nccl_versions(peers);
}

struct inventory_diff *compare_inventories(const struct check *check)
{
    struct inventory_diff *diffs = xcalloc((size_t)check->node_count, sizeof *diffs);
    symptom_set job_symptoms = collect_job_symptoms(check);
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        diffs[node_index].symptoms = job_symptoms;
        diffs[node_index].local_gpu_index = check->nodes[node_index].symptom_gpu_index;
    }
    AUTO_FREE int *node_indexes = xcalloc((size_t)check->node_count, sizeof *node_indexes);
    struct peer_group peers = {.check = check, .diffs = diffs, .node_indexes = node_indexes};
    /* A class is numbered by its first node. */
    for (int node_index = 0; node_index < check->node_count; node_index++) {
        const struct node *node = &check->nodes[node_index];
        if (node->node_class == node_index && has_inventory(node))
            compare_class(&peers, node_index,
                          symptom_set_contains(job_symptoms, SYMPTOM_MIXED_VERSIONS));
    }
    return diffs;
}

void inventory_diffs_free(struct inventory_diff *diffs, int count)
{
    for (int i = 0; i < count; i++)
        inventory_diff_free(&diffs[i]);
    free(diffs);
}

const char *get_rail_fault_nic_name(const struct inventory_diff *diff, const struct node *node,
                                    int rail_index)
{
    const struct gpu *gpu = &node->gpus[rail_index];
    if (diff->rerouted_rail_mask & UINT32_C(1) << rail_index)
        return diff->nic_name;
    return gpu->failed_nic_name ? gpu->failed_nic_name : gpu->nic_name;
}
