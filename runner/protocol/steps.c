/* The schemas of the steps of a round and of a sweep. */
#include "runner/protocol/steps.h"

static bool validate_step(const void *object, struct error *error)
{
    const struct step *step = object;
    if (step->bytes == 0)
        return error_set(error, "bytes is 0");
    if (step->sample_count < 1 || step->sample_count > MAX_SAMPLE_COUNT)
        return error_set(error, "sample_count %d is outside 1..%d", step->sample_count,
                         MAX_SAMPLE_COUNT);
    return true;
}

#define SCHEMA_STRUCT struct step
const struct schema step_schema = VALIDATED_SCHEMA(
    validate_step,
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("sample_count", sample_count));
#undef SCHEMA_STRUCT

static bool validate_sweep_step(const void *object, struct error *error)
{
    const struct sweep_step *step = object;
    if (step->bytes == 0)
        return error_set(error, "bytes is 0");
    if (step->iteration_count < 1 || step->warmup_count < 0)
        return error_set(error, "iteration_count %d or warmup_count %d is too small",
                         step->iteration_count, step->warmup_count);
    return true;
}

#define SCHEMA_STRUCT struct sweep_step
const struct schema sweep_step_schema =
    VALIDATED_SCHEMA(
    validate_sweep_step,
    TEST_FIELD("test", test),
    FIELD("bytes", bytes),
    FIELD("iteration_count", iteration_count),
    FIELD("warmup_count", warmup_count));
#undef SCHEMA_STRUCT
