/* The schema and the queries of a node's prior results. */
#include "policy/model/prior_results.h"

#include <string.h>

#define SCHEMA_STRUCT struct prior_failure
const struct schema prior_failure_schema = SCHEMA(
    STAGE_FIELD("stage", stage, .presence = FIELD_OPTIONAL, .empty_value = STAGE_COUNT,
                .skips_invalid = true),
    FIELD("gpu", slurm_gpu_index),
    FIELD("checks", check_count),
    FIELD("user_jobs", user_job_count),
    FIELD("only_slow", is_only_slow),
    FIELD("first_time", first_time),
    FIELD("last_time", last_time),
    FIELD("reference_peers", reference_peers));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct prior_best
const struct schema prior_best_schema =
    SCHEMA(
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("value", value));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct prior_nic
const struct schema prior_nic_schema = SCHEMA(
    FIELD("name", name),
    FIELD("pci_address", pci_address, .presence = FIELD_OPTIONAL),
    FIELD("carried_rail", has_carried_rail, .presence = FIELD_OPTIONAL),
    FIELD("rate", rate_gbps),
    FIELD("pcie_width", pcie_width),
    FIELD("pcie_speed", pcie_speed_gtps));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct prior_results
const struct schema prior_results_schema = SCHEMA(
    FIELD("failed_starts", failed_start_count),
    ARRAY_FIELD("failures", failures, failure_count, &prior_failure_schema),
    ARRAY_FIELD("best_values", best_values, best_value_count, &prior_best_schema),
    ARRAY_FIELD("nics", nics, nic_count, &prior_nic_schema));
#undef SCHEMA_STRUCT

void prior_results_free(struct prior_results *results)
{
    schema_free(&prior_results_schema, results);
}

double get_prior_best_value(const struct prior_results *results, enum test test, uint64_t bytes)
{
    for (int i = 0; i < results->best_value_count; i++)
        if (results->best_values[i].test == test && results->best_values[i].bytes == bytes)
            return results->best_values[i].value;
    return 0;
}

bool is_same_nic(const struct prior_nic *nic, const char *name, const char *pci_address)
{
    return nic->pci_address && pci_address ? strcmp(nic->pci_address, pci_address) == 0
                                           : strcmp(nic->name, name) == 0;
}

const struct prior_nic *find_prior_nic(const struct prior_results *results, const char *name,
                                       const char *pci_address)
{
    for (int i = 0; i < results->nic_count; i++)
        if (is_same_nic(&results->nics[i], name, pci_address))
            return &results->nics[i];
    return nullptr;
}
