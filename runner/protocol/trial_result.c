/* The schema of a trial's result, and how the results of a group's members are merged. */
#include "runner/protocol/trial_result.h"

#include <sys/param.h>

#include "common/string_util.h"

#define SCHEMA_STRUCT struct placement_timing
static const struct schema placement_timing_schema =
    SCHEMA(
    FIELD("seconds", seconds),
    FIELD("wrong_values", wrong_value_count));
#undef SCHEMA_STRUCT

#define SCHEMA_STRUCT struct sweep_measurement
const struct schema sweep_measurement_schema =
    SCHEMA(
    OBJECT_FIELD("out_of_place", out_of_place, &placement_timing_schema),
    OBJECT_FIELD("in_place", in_place, &placement_timing_schema));
#undef SCHEMA_STRUCT

static bool validate_trial_result(const void *object, struct error *error)
{
    const struct trial_result *result = object;
    return (result->local_gpu_index >= 0 && result->local_gpu_index < MAX_GPUS_PER_NODE) ||
           error_set(error, "GPU index %d is out of range", result->local_gpu_index);
}

#define SCHEMA_STRUCT struct trial_result
const struct schema trial_result_schema = VALIDATED_SCHEMA(
    validate_trial_result,
    ENUM_FIELD("outcome", outcome, outcome_names),
    FIELD("detail", detail, .presence = FIELD_OPTIONAL),
    FIELD("gpu", local_gpu_index),
    FIELD("is_timed_out", is_timed_out, .presence = FIELD_OPTIONAL),
    FIELD("seconds", duration_seconds),
    FIELD("setup_seconds", setup_seconds, .presence = FIELD_OPTIONAL),
    CUSTOM_ARRAY_FIELD("steps", steps, step_count, &step_samples_codec),
    POINTER_FIELD("sweep", sweep_measurement, &sweep_measurement_schema,
                  .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

/* An operation ends when its last rank ends, so the longest duration counts. The bandwidth is then
 * never overestimated, whatever the order in which the ranks arrived. */
static void merge_steps(struct trial_result *merged, const struct trial_result *member)
{
    merged->step_count = MIN(merged->step_count, member->step_count);
    for (int step_index = 0; step_index < merged->step_count; step_index++) {
        struct step_samples *samples = &merged->steps[step_index];
        const struct step_samples *member_samples = &member->steps[step_index];
        for (int i = 0; i < MIN(samples->count, member_samples->count); i++)
            samples->seconds[i] = MAX(samples->seconds[i], member_samples->seconds[i]);
    }
}

static void merge_timing(struct placement_timing *merged, const struct placement_timing *member)
{
    merged->seconds = MAX(merged->seconds, member->seconds);
    merged->wrong_value_count = MAX(merged->wrong_value_count, member->wrong_value_count);
}

static void merge_sweep_measurement(struct sweep_measurement **merged,
                                    const struct sweep_measurement *member)
{
    if (!member) {
        free(STEAL(*merged));
    } else if (*merged) {
        merge_timing(&(*merged)->out_of_place, &member->out_of_place);
        merge_timing(&(*merged)->in_place, &member->in_place);
    }
}

static int get_precedence(const struct trial_result *result)
{
    enum { SUCCEEDED, TIMED_OUT, TIMED_OUT_IN_DRIVER, FAILED };
    if (result->outcome == OUTCOME_OK)
        return SUCCEEDED;
    if (result->is_timed_out && result->outcome == OUTCOME_INCONCLUSIVE)
        return TIMED_OUT;
    if (result->is_timed_out && result->outcome == OUTCOME_HANG)
        return TIMED_OUT_IN_DRIVER;
    return FAILED + (int)result->outcome;
}

bool trial_result_merge(struct trial_result *merged, const struct trial_result *member)
{
    merge_steps(merged, member);
    merge_sweep_measurement(&merged->sweep_measurement, member->sweep_measurement);
    merged->duration_seconds = MAX(merged->duration_seconds, member->duration_seconds);
    merged->setup_seconds = MAX(merged->setup_seconds, member->setup_seconds);
    if (get_precedence(member) <= get_precedence(merged))
        return false;
    merged->outcome = member->outcome;
    merged->is_timed_out = member->is_timed_out;
    merged->local_gpu_index = member->local_gpu_index;
    free(merged->detail);
    merged->detail = copy_nullable_text(member->detail);
    return true;
}

void trial_result_free(struct trial_result *result)
{
    schema_free(&trial_result_schema, result);
}
