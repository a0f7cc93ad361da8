/* Serializes struct step_samples as an array of nanoseconds. An integer has a third of the digits
 * of a JSON real, and the leader reads every sample of every GPU. */
#include <jansson.h>
#include <math.h>

#include "runner/protocol/trial_result.h"

static constexpr double NANOSECONDS_PER_SECOND = 1e9;

static json_t *encode_step_samples(const void *member)
{
    const struct step_samples *samples = member;
    json_t *array = json_array();
    for (int i = 0; i < samples->count; i++) {
        double seconds = isfinite(samples->seconds[i]) ? samples->seconds[i] : 0;
        json_array_append_new(array, json_integer(llround(seconds * NANOSECONDS_PER_SECOND)));
    }
    return array;
}

static bool decode_step_samples(const json_t *value, void *member, struct error *error)
{
    struct step_samples *samples = member;
    size_t sample_count = json_array_size(value);
    if (sample_count < 1 || sample_count > MAX_SAMPLE_COUNT)
        return error_set(error, "expected an array of 1 to %d samples", MAX_SAMPLE_COUNT);
    for (size_t i = 0; i < sample_count; i++) {
        const json_t *nanoseconds = json_array_get(value, i);
        if (!json_is_number(nanoseconds))
            return error_set(error, "sample %zu: expected a number", i);
        samples->seconds[samples->count++] =
            json_number_value(nanoseconds) / NANOSECONDS_PER_SECOND;
    }
    return true;
}

const struct field_codec step_samples_codec = {
    .encode = encode_step_samples,
    .decode = decode_step_samples,
};
