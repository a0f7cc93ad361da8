/* Accumulates a node's flags, failed starts, best values and NIC properties over its checks. */
#include "policy/history/health_record.h"

#include <math.h>
#include <sys/param.h>

enum {
    /* These bound the size of a record, whatever the jobs' sizes and peers are. */
    MAX_BEST_VALUE_COUNT = 32,
    MAX_REFERENCE_PEER_COUNT = 32,
    /* A NIC's lower values replace its earlier ones once checks have accepted them for this long,
     * as after a change to the whole fabric. */
    NIC_RESET_SECONDS = 7 * 24 * 3600,
};

static bool has_gpus(const struct history_entry *entry, const struct unresolved_flag *flag)
{
    for (int i = 0; i < flag->gpu_count; i++)
        if (!gpu_id_list_find(&entry->gpus, flag->slurm_gpu_indexes[i]))
            return false;
    return true;
}

/* `current` is null if the node no longer has the NIC. A PCIe value of 0 is unknown. */
static bool is_nic_degraded(const struct prior_nic *earlier, const struct prior_nic *current)
{
    return !current || current->rate_gbps < earlier->rate_gbps ||
           (current->pcie_width > 0 && current->pcie_width < earlier->pcie_width) ||
           (current->pcie_speed_gtps > 0 && current->pcie_speed_gtps < earlier->pcie_speed_gtps);
}

static const struct prior_nic *find_current_nic(const struct history_entry *entry,
                                                const struct prior_nic *nic)
{
    return find_prior_nic(
        &(struct prior_results){.nics = entry->nics, .nic_count = entry->nic_count}, nic->name,
        nic->pci_address);
}

/* A NIC's defect only warns in a job of one node, or if the peers have it too. */
static bool has_intact_rail_nics(const struct health_record *record,
                                 const struct history_entry *entry)
{
    for (int i = 0; i < record->nic_count; i++) {
        const struct prior_nic *nic = &record->nics[i].nic;
        if (nic->has_carried_rail && is_nic_degraded(nic, find_current_nic(entry, nic)))
            return false;
    }
    return has_entry_passed_stage(entry, STAGE_RAIL);
}

/* Only a pass of the same stage, on the same GPUs, resolves a flag. */
static bool resolves_flag(const struct health_record *record, const struct history_entry *entry,
                          const struct unresolved_flag *flag)
{
    if (flag->is_nic_defect && !has_intact_rail_nics(record, entry))
        return false;
    return has_entry_passed_stage(entry, flag->failure.stage) && has_gpus(entry, flag);
}

static void remove_resolved_flags(struct health_record *record, const struct history_entry *entry)
{
    int kept_count = 0;
    for (int i = 0; i < record->flag_count; i++)
        if (resolves_flag(record, entry, &record->flags[i]))
            schema_free(&unresolved_flag_schema, &record->flags[i]);
        else
            record->flags[kept_count++] = record->flags[i];
    record->flag_count = kept_count;
}

static struct unresolved_flag *find_or_add_flag(struct health_record *record,
                                                const struct history_entry *entry)
{
    for (int i = 0; i < record->flag_count; i++)
        if (record->flags[i].failure.stage == entry->failed_stage &&
            record->flags[i].failure.slurm_gpu_index == entry->failed_gpu_index)
            return &record->flags[i];
    struct unresolved_flag *flag = PUSH(record->flags, record->flag_count);
    *flag = (struct unresolved_flag){.failure = {.stage = entry->failed_stage,
                                                 .slurm_gpu_index = entry->failed_gpu_index,
                                                 .is_only_slow = true}};
    for (int i = 0; i < entry->gpus.count; i++) {
        int slurm_index = entry->gpus.items[i].slurm_index;
        if (entry->failed_gpu_index == NO_INDEX || entry->failed_gpu_index == slurm_index)
            *PUSH(flag->slurm_gpu_indexes, flag->gpu_count) = slurm_index;
    }
    return flag;
}

static void add_evidence(struct prior_failure *failure, const struct history_entry *entry)
{
    if (failure->check_count == 0)
        failure->first_time = entry->time;
    failure->check_count++;
    failure->is_only_slow &= entry->is_only_slow;
    failure->last_time = entry->time;
    /* Slowness beside another job's traffic is no evidence against the node. */
    if (entry->is_only_slow && entry->is_contended)
        return;
    failure->user_job_count += !entry->is_retest_job;
    for (int i = 0; i < entry->reference_peers.count; i++)
        if (failure->reference_peers.count < MAX_REFERENCE_PEER_COUNT &&
            !strings_contain(&failure->reference_peers, entry->reference_peers.items[i]))
            strings_add(&failure->reference_peers, xstrdup(entry->reference_peers.items[i]));
}

static void clear_evidence(struct prior_failure *failure)
{
    strings_free(&failure->reference_peers);
    *failure = (struct prior_failure){.stage = failure->stage,
                                      .slurm_gpu_index = failure->slurm_gpu_index,
                                      .is_only_slow = true,
                                      .last_time = failure->last_time};
}

static void record_flag(struct health_record *record, const struct history_entry *entry)
{
    struct unresolved_flag *flag = find_or_add_flag(record, entry);
    flag->flag_status = entry->flag_status;
    flag->is_nic_defect |= entry->failed_stage == STAGE_START && entry->failed_nic_name;
    replace_text(&flag->cause_id, or_empty(entry->cause_id));
    add_evidence(&flag->failure, entry);
    /* A faulty node is drained and repaired, so none of its evidence must count again. */
    for (int i = 0; entry->flag_status == FLAG_STATUS_FAULTY && i < record->flag_count; i++)
        clear_evidence(&record->flags[i].failure);
}

/* The values are in the order of their latest measurement, so the first is the one to drop. */
static void record_best_value(struct health_record *record, const struct measurement *measurement)
{
    struct prior_best best = {measurement->key.test, measurement->key.bytes, measurement->value};
    int kept_count = 0;
    for (int i = 0; i < record->best_value_count; i++) {
        const struct prior_best *old = &record->best_values[i];
        if (old->test == best.test && old->bytes == best.bytes)
            best.value = fmax(best.value, old->value);
        else if (i > record->best_value_count - MAX_BEST_VALUE_COUNT)
            record->best_values[kept_count++] = *old;
    }
    record->best_value_count = kept_count;
    *PUSH(record->best_values, record->best_value_count) = best;
}

/* Returns false if the record must forget `known`. */
static bool update_nic(struct nic_record *known, const struct history_entry *entry)
{
    struct prior_nic *nic = &known->nic;
    const struct prior_nic *current = find_current_nic(entry, nic);
    if (!is_nic_degraded(nic, current) || entry->flag_status != FLAG_STATUS_NONE)
        known->degraded_since_time = 0;
    else if (known->degraded_since_time == 0)
        known->degraded_since_time = entry->time;
    else if (entry->time - known->degraded_since_time >= NIC_RESET_SECONDS)
        return false;
    if (current) {
        nic->has_carried_rail |= current->has_carried_rail;
        nic->rate_gbps = fmax(nic->rate_gbps, current->rate_gbps);
        nic->pcie_width = MAX(nic->pcie_width, current->pcie_width);
        nic->pcie_speed_gtps = fmax(nic->pcie_speed_gtps, current->pcie_speed_gtps);
    }
    return true;
}

static bool has_nic(const struct health_record *record, const struct prior_nic *nic)
{
    for (int i = 0; i < record->nic_count; i++)
        if (is_same_nic(&record->nics[i].nic, nic->name, nic->pci_address))
            return true;
    return false;
}

static void update_nics(struct health_record *record, const struct history_entry *entry)
{
    int kept_count = 0;
    for (int i = 0; i < record->nic_count; i++)
        if (update_nic(&record->nics[i], entry))
            record->nics[kept_count++] = record->nics[i];
        else
            schema_free(&prior_nic_schema, &record->nics[i].nic);
    record->nic_count = kept_count;
    for (int i = 0; i < entry->nic_count; i++) {
        if (has_nic(record, &entry->nics[i]))
            continue;
        struct nic_record added = {};
        schema_copy(&prior_nic_schema, &entry->nics[i], &added.nic);
        *PUSH(record->nics, record->nic_count) = added;
    }
}

void update_health_record(struct health_record *record, const struct history_entry *entry)
{
    record->is_complete = true;
    record->failed_start_count = entry->has_failed_start ? record->failed_start_count + 1 : 0;
    remove_resolved_flags(record, entry);
    if (entry->flag_status != FLAG_STATUS_NONE)
        record_flag(record, entry);
    /* A collective on one node does not use the network, so it is not comparable. */
    for (int i = 0; i < entry->measurement_count; i++)
        if (entry->measurements[i].key.node_count != 1)
            record_best_value(record, &entry->measurements[i]);
    if (!entry->has_failed_start)
        update_nics(record, entry);
}

static bool takes_precedence(const struct unresolved_flag *flag,
                             const struct unresolved_flag *other)
{
    return flag->flag_status != other->flag_status
               ? flag->flag_status == FLAG_STATUS_FAULTY
               : flag->failure.last_time >= other->failure.last_time;
}

const struct unresolved_flag *find_unresolved_flag(const struct health_record *record)
{
    const struct unresolved_flag *chosen = nullptr;
    for (int i = 0; i < record->flag_count; i++)
        if (!chosen || takes_precedence(&record->flags[i], chosen))
            chosen = &record->flags[i];
    return chosen;
}

struct prior_results extract_prior_results(const struct health_record *record)
{
    struct prior_results results = {.failed_start_count = record->failed_start_count};
    for (int i = 0; i < record->flag_count; i++)
        if (record->flags[i].failure.stage != UNKNOWN_STAGE)
            schema_copy(&prior_failure_schema, &record->flags[i].failure,
                        PUSH(results.failures, results.failure_count));
    for (int i = 0; i < record->best_value_count; i++)
        *PUSH(results.best_values, results.best_value_count) = record->best_values[i];
    for (int i = 0; i < record->nic_count; i++)
        schema_copy(&prior_nic_schema, &record->nics[i].nic, PUSH(results.nics, results.nic_count));
    return results;
}
