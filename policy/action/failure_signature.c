/* Compares the failures of different nodes or checks. */
#include "policy/action/failure_signature.h"

#include <math.h>

/* Two values of one bottleneck differ by less than this ratio. */
static constexpr double MIN_SIMILAR_VALUE_RATIO = 0.8;

#define SCHEMA_STRUCT struct failure_signature
const struct schema failure_signature_schema =
    SCHEMA(
    STAGE_FIELD("stage", stage, .presence = FIELD_OPTIONAL, .empty_value = STAGE_RAIL),
    FIELD("hard", is_hard_failure, .presence = FIELD_OPTIONAL),
    FIELD("gpu", slurm_gpu_index, .presence = FIELD_OPTIONAL),
    FIELD("value", value, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

/* Of several slow rails, each check may name another one, so slowness has no GPU. */
struct failure_signature get_failure_signature(const struct flagged_entry *entry)
{
    return (struct failure_signature){
        .stage = entry->stage,
        .is_hard_failure = !entry->is_only_slow,
        .slurm_gpu_index = entry->is_only_slow ? 0 : entry->slurm_gpu_index,
        .value = entry->threshold_miss.best_value,
    };
}

bool are_failures_similar(const struct failure_signature *first,
                          const struct failure_signature *second)
{
    double lower_value = fmin(first->value, second->value);
    return first->stage == second->stage && first->is_hard_failure == second->is_hard_failure &&
           first->slurm_gpu_index == second->slurm_gpu_index &&
           (lower_value == 0 ||
            lower_value >= MIN_SIMILAR_VALUE_RATIO * fmax(first->value, second->value));
}
