/* The schema and the parser of NCCL's `Init timings`. */
#include "policy/model/init_timings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each key is also the label of the value in NCCL's line. */
#define SCHEMA_STRUCT struct init_timings
#define PHASE_FIELD(name) FIELD(#name, name, .presence = FIELD_DEFAULTED)
const struct schema init_timings_schema = SCHEMA(PHASE_FIELD(total), PHASE_FIELD(kernels), PHASE_FIELD(alloc), PHASE_FIELD(bootstrap),
           PHASE_FIELD(allgathers), PHASE_FIELD(topo), PHASE_FIELD(graphs),
           PHASE_FIELD(connections), PHASE_FIELD(rest));
#undef PHASE_FIELD
#undef SCHEMA_STRUCT

/* Returns the number that follows `label` in `text`, or 0 unless it is finite and positive. */
static double parse_labelled_seconds(const char *text, const char *label)
{
    const char *match = strstr(text, label);
    double seconds = match ? strtod(match + strlen(label), nullptr) : 0;
    return isfinite(seconds) && seconds > 0 ? seconds : 0;
}

void parse_init_timings(const char *line, struct init_timings *timings)
{
    const char *text = strstr(line, "Init timings");
    for (size_t i = 0; text && i < init_timings_schema.field_count; i++) {
        const struct field *field = &init_timings_schema.fields[i];
        double seconds = parse_labelled_seconds(text, field->key);
        memcpy((char *)timings + field->offset, &seconds, sizeof seconds);
    }
}

void keep_slowest_init_timings(struct init_timings *slowest, const struct init_timings *timings)
{
    if (timings->total > slowest->total)
        *slowest = *timings;
}
