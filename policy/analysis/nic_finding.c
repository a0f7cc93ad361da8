/* Weighs the evidence of peers and of the history for each defect of a node's NICs. */
#include "policy/analysis/nic_finding.h"

#include <string.h>

#include "policy/analysis/nic_defect.h"

/* A defect of at least this many NICs, and of half of those that carry rails, may be by design. */
enum { MIN_UNIFORM_DEFECT_COUNT = 2 };

static_assert(MAX_GPUS_PER_NODE <= 32, "a rail mask has 32 bits");

struct defect_evidence {
    struct nic_defect defect;
    int better_peer_count;   /* the peers on which the NIC does not have the defect */
    int using_peer_count;    /* those of them on which it carries a rail */
    uint32_t peer_rail_mask; /* those rails */
    bool was_better;         /* in the node's history */
    bool has_carried_rail;   /* in the node's history */
};

struct nic_evaluation {
    const struct node *node;
    int used_nic_count; /* of `node` */
    int peer_count;
    int routed_peer_count; /* the peers on which the NIC of any rail is known */
    bool has_rdma_peer;
    const struct node **peers_with_more_nics; /* those that use more than `used_nic_count` */
    int more_nics_peer_count;
    struct defect_evidence *evidence;
    int evidence_count;
};

/* Returns a bit for each rail of `node` that uses `nic`, which may be null. */
static uint32_t get_rail_mask(const struct node *node, const struct nic *nic)
{
    uint32_t mask = 0;
    for (int rail_index = 0; nic && rail_index < node->gpu_count; rail_index++)
        if (does_rail_use_nic(node, rail_index, nic))
            mask |= UINT32_C(1) << rail_index;
    return mask;
}

static int count_used_nics(const struct node *node)
{
    int count = 0;
    for (int i = 0; i < node->nic_count; i++)
        count += get_rail_mask(node, &node->nics[i]) != 0;
    return count;
}

static struct defect_evidence *find_or_add_evidence(struct nic_evaluation *evaluation,
                                                    const struct nic_defect *defect)
{
    for (int i = 0; i < evaluation->evidence_count; i++)
        if (is_same_nic_defect(&evaluation->evidence[i].defect, defect))
            return &evaluation->evidence[i];
    struct defect_evidence *evidence = PUSH(evaluation->evidence, evaluation->evidence_count);
    evidence->defect = *defect;
    return evidence;
}

static void compare_with_peer(struct nic_evaluation *evaluation, const struct node *peer)
{
    bool is_equal = have_same_nic_inventory(evaluation->node, peer);
    int used_nic_count = is_equal ? evaluation->used_nic_count : count_used_nics(peer);
    evaluation->routed_peer_count += used_nic_count > 0;
    evaluation->has_rdma_peer |= does_node_use_rdma(peer);
    if (is_equal)
        return;
    if (used_nic_count > evaluation->used_nic_count)
        *PUSH(evaluation->peers_with_more_nics, evaluation->more_nics_peer_count) = peer;
    struct nic_list reference = {peer->nics, peer->nic_count};
    for (int i = 0; i < peer->nic_count; i++) {
        struct nic_defect defect = find_nic_defect(evaluation->node, reference, &peer->nics[i]);
        if (defect.type == NIC_DEFECT_NONE)
            continue;
        struct defect_evidence *evidence = find_or_add_evidence(evaluation, &defect);
        uint32_t rail_mask = get_rail_mask(peer, &peer->nics[i]);
        evidence->better_peer_count++;
        evidence->using_peer_count += rail_mask != 0;
        evidence->peer_rail_mask |= rail_mask;
    }
}

/* Returns the NICs of `prior` as references. The caller frees the array, but not its strings. */
static struct nic *convert_prior_nics(const struct prior_results *prior)
{
    struct nic *nics = xcalloc((size_t)prior->nic_count, sizeof *nics);
    for (int i = 0; i < prior->nic_count; i++) {
        const struct prior_nic *nic = &prior->nics[i];
        nics[i] = (struct nic){
            .name = nic->name,
            .pci_address = nic->pci_address,
            .rate_gbps = nic->rate_gbps,
            .selection = nic->has_carried_rail ? NIC_SELECTED : NIC_NOT_LISTED,
            .pcie_width = nic->pcie_width,
            .pcie_speed_gtps = nic->pcie_speed_gtps,
        };
    }
    return nics;
}

static void compare_with_history(struct nic_evaluation *evaluation, const struct nic *prior_nics)
{
    const struct prior_results *prior = &evaluation->node->prior;
    struct nic_list reference = {prior_nics, prior->nic_count};
    for (int i = 0; i < prior->nic_count; i++) {
        struct nic_defect defect = find_nic_defect(evaluation->node, reference, &prior_nics[i]);
        if (defect.type == NIC_DEFECT_NONE)
            continue;
        struct defect_evidence *evidence = find_or_add_evidence(evaluation, &defect);
        evidence->was_better = true;
        evidence->has_carried_rail |= prior->nics[i].has_carried_rail;
    }
}

/* Returns true if `type` is that of a port that is down on a node which, unlike a peer, has fallen
 * back to sockets. No node is built that way, and no rail test is needed to show the effect. */
static bool has_disabled_rdma(const struct nic_evaluation *evaluation, enum nic_defect_type type)
{
    return type == NIC_DEFECT_DOWN && evaluation->has_rdma_peer &&
           symptom_set_contains(evaluation->node->symptoms, SYMPTOM_SOCKETS);
}

/* A single peer may use a storage NIC because one of its own has failed, so most must agree. */
static bool is_rail_nic(const struct nic_evaluation *evaluation,
                        const struct defect_evidence *evidence)
{
    const struct nic *nic = evidence->defect.nic;
    if (nic && nic->selection == NIC_EXCLUDED)
        return false;
    return has_disabled_rdma(evaluation, evidence->defect.type) || evidence->has_carried_rail ||
           get_rail_mask(evaluation->node, nic) != 0 ||
           2 * evidence->using_peer_count > evaluation->routed_peer_count;
}

/* Returns true if so many NICs have a defect of `type` that the node was probably built that way:
 * with fewer NICs or cables, or on an older switch. */
static bool is_uniform_defect(const struct nic_evaluation *evaluation, enum nic_defect_type type)
{
    int defect_count = 0, rail_nic_count = evaluation->used_nic_count;
    for (int i = 0; i < evaluation->evidence_count; i++) {
        const struct defect_evidence *evidence = &evaluation->evidence[i];
        if (evidence->defect.type != type || !is_rail_nic(evaluation, evidence))
            continue;
        defect_count++;
        rail_nic_count += get_rail_mask(evaluation->node, evidence->defect.nic) == 0;
    }
    return defect_count >= MIN_UNIFORM_DEFECT_COUNT && 2 * defect_count >= rail_nic_count;
}

/* Returns true if `prior` shows that the node has passed a rail test, and has not been flagged for
 * its inventory since. */
static bool has_passed_with_peers(const struct prior_results *prior)
{
    for (int i = 0; i < prior->failure_count; i++)
        if (prior->failures[i].stage == STAGE_START)
            return false;
    for (int i = 0; i < prior->nic_count; i++)
        if (prior->nics[i].has_carried_rail)
            return true;
    return false;
}

static enum nic_severity get_severity(const struct nic_evaluation *evaluation,
                                      const struct defect_evidence *evidence)
{
    const struct nic *nic = evidence->defect.nic;
    const struct prior_results *prior = &evaluation->node->prior;
    bool has_majority =
        is_inventory_majority(evidence->better_peer_count, evaluation->peer_count + 1);
    /* Such a port waits for the subnet manager, as it does after a boot. */
    enum nic_severity confirmed_severity =
        nic && nic->is_initializing ? NIC_SEVERITY_SUSPECT : NIC_SEVERITY_FAULTY;
    /* Other NICs differ by design, so a difference that has not changed is reported only once. */
    if (!is_rail_nic(evaluation, evidence))
        return evidence->was_better || (has_majority && prior->nic_count == 0)
                   ? NIC_SEVERITY_WARNING
                   : NIC_SEVERITY_NONE;
    /* A change that most peers have too comes from a switch or from the site. */
    if (evidence->was_better)
        return evidence->better_peer_count > 0 &&
                       2 * evidence->better_peer_count >= evaluation->peer_count
                   ? confirmed_severity
                   : NIC_SEVERITY_WARNING;
    if (is_uniform_defect(evaluation, evidence->defect.type) &&
        !has_disabled_rdma(evaluation, evidence->defect.type))
        return NIC_SEVERITY_WARNING;
    if (has_majority)
        return confirmed_severity;
    if (evaluation->peer_count == 1)
        return has_passed_with_peers(prior) ? NIC_SEVERITY_WARNING : NIC_SEVERITY_SUSPECT;
    return 2 * evidence->better_peer_count > evaluation->peer_count ? NIC_SEVERITY_WARNING
                                                                    : NIC_SEVERITY_NONE;
}

static struct nic_finding create_defect_finding(const struct nic_evaluation *evaluation,
                                                const struct defect_evidence *evidence,
                                                enum nic_severity severity)
{
    static const enum symptom symptom_by_type[] = {
        [NIC_DEFECT_DOWN] = SYMPTOM_PORT_DOWN,
        [NIC_DEFECT_MISSING] = SYMPTOM_NIC_MISSING,
        [NIC_DEFECT_NOT_LISTED] = SYMPTOM_NIC_MISSING,
        [NIC_DEFECT_RATE] = SYMPTOM_PORT_SLOW,
        [NIC_DEFECT_PCIE_WIDTH] = SYMPTOM_NIC_PCIE_SLOW,
        [NIC_DEFECT_PCIE_SPEED] = SYMPTOM_NIC_PCIE_SLOW,
    };
    const struct nic_defect *defect = &evidence->defect;
    const char *reference_name = evidence->better_peer_count > 0 ? "its peers" : "earlier";
    return (struct nic_finding){
        .severity = severity,
        .symptom =
            severity == NIC_SEVERITY_WARNING ? SYMPTOM_NIC_DEGRADED : symptom_by_type[defect->type],
        .nic_name = xstrdup(get_defective_nic_name(defect)),
        .description = format_nic_defect(evaluation->node, defect, reference_name),
        .rerouted_rail_mask =
            evidence->peer_rail_mask & ~get_rail_mask(evaluation->node, defect->nic),
    };
}

/* Of equally severe defects, those of NICs that carry rails come first, and then the type decides.
 */
static int get_tie_priority(const struct nic_evaluation *evaluation,
                            const struct defect_evidence *evidence)
{
    return (is_rail_nic(evaluation, evidence) ? NIC_DEFECT_NONE : 0) - (int)evidence->defect.type;
}

static struct nic_finding find_worst_defect(const struct nic_evaluation *evaluation)
{
    const struct defect_evidence *worst = nullptr;
    enum nic_severity worst_severity = NIC_SEVERITY_NONE;
    for (int i = 0; i < evaluation->evidence_count; i++) {
        const struct defect_evidence *evidence = &evaluation->evidence[i];
        enum nic_severity severity = get_severity(evaluation, evidence);
        if (severity > worst_severity ||
            (worst && severity == worst_severity &&
             get_tie_priority(evaluation, evidence) > get_tie_priority(evaluation, worst))) {
            worst = evidence;
            worst_severity = severity;
        }
    }
    return worst ? create_defect_finding(evaluation, worst, worst_severity)
                 : (struct nic_finding){};
}

/* Returns the NIC of `node` that `peer` uses for the rail at `rail_index`, if `node` uses it for no
 * rail, and uses a NIC for that rail that `peer` does not. Otherwise returns null. A rail that uses
 * only some of the peer's NICs was not rerouted: its other end had fewer channels. */
static const struct nic *find_bypassed_nic(const struct node *node, const struct node *peer,
                                           int rail_index)
{
    struct nic_list reference = {peer->nics, peer->nic_count};
    const struct nic *unused_nic = nullptr;
    bool uses_other_nic = false;
    for (int i = 0; i < peer->nic_count; i++) {
        const struct nic *nic = find_corresponding_nic(node, reference, &peer->nics[i]);
        if (!nic || nic->rate_gbps == 0)
            continue;
        if (!does_rail_use_nic(peer, rail_index, &peer->nics[i]))
            uses_other_nic |= does_rail_use_nic(node, rail_index, nic);
        else if (!unused_nic && get_rail_mask(node, nic) == 0)
            unused_nic = nic;
    }
    return uses_other_nic ? unused_nic : nullptr;
}

/* NCCL's choice is no proof of a fault, so this only warns. */
static struct nic_finding find_rerouted_rail(const struct nic_evaluation *evaluation)
{
    const struct node *node = evaluation->node;
    for (int rail_index = 0; rail_index < node->gpu_count; rail_index++) {
        const struct gpu *gpu = &node->gpus[rail_index];
        const struct nic *bypassed_nic = nullptr;
        int vote_count = 0;
        for (int i = 0; gpu->nic_name && i < evaluation->more_nics_peer_count; i++) {
            const struct nic *nic =
                find_bypassed_nic(node, evaluation->peers_with_more_nics[i], rail_index);
            vote_count += nic != nullptr;
            bypassed_nic = nic ? nic : bypassed_nic;
        }
        if (bypassed_nic && 2 * vote_count > evaluation->routed_peer_count)
            return (struct nic_finding){
                .severity = NIC_SEVERITY_WARNING,
                .symptom = SYMPTOM_NIC_BYPASSED,
                .nic_name = xstrdup(bypassed_nic->name),
                .description = xformat("%s is bypassed: GPU %d uses %s", bypassed_nic->name,
                                       gpu->slurm_index, gpu->nic_name),
                .rerouted_rail_mask = UINT32_C(1) << rail_index,
            };
    }
    return (struct nic_finding){};
}

struct nic_finding evaluate_nics(const struct node *node, const struct node *const *peers,
                                 int peer_count)
{
    struct nic_evaluation evaluation = {
        .node = node, .used_nic_count = count_used_nics(node), .peer_count = peer_count};
    for (int i = 0; i < peer_count; i++)
        compare_with_peer(&evaluation, peers[i]);
    AUTO_FREE struct nic *prior_nics = convert_prior_nics(&node->prior);
    compare_with_history(&evaluation, prior_nics);
    struct nic_finding finding = find_worst_defect(&evaluation);
    if (finding.severity == NIC_SEVERITY_NONE)
        finding = find_rerouted_rail(&evaluation);
    free(evaluation.evidence);
    free(evaluation.peers_with_more_nics);
    return finding;
}

static bool are_nics_equal(const struct nic *first, const struct nic *second)
{
    return first->rate_gbps == second->rate_gbps && first->is_down == second->is_down &&
           first->selection == second->selection && first->pcie_width == second->pcie_width &&
           first->pcie_speed_gtps == second->pcie_speed_gtps &&
           strcmp(first->name, second->name) == 0;
}

bool have_same_nic_inventory(const struct node *first, const struct node *second)
{
    if (first->nic_count != second->nic_count)
        return false;
    for (int i = 0; i < first->nic_count; i++)
        if (!are_nics_equal(&first->nics[i], &second->nics[i]))
            return false;
    for (int i = 0; i < first->gpu_count; i++)
        if (strcmp(or_empty(first->gpus[i].nic_name), or_empty(second->gpus[i].nic_name)) != 0)
            return false;
    return true;
}
