/* The serialization of a probe request. */
#include "runner/protocol/probe_request.h"

#include <string.h>

#include "common/schema.h"

#define SCHEMA_STRUCT struct probe_request
static const struct schema probe_request_schema = SCHEMA(FIELD("may_drain", may_drain),
           POINTER_FIELD("floors", thresholds, &threshold_list_schema, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

char *format_probe_request(const struct probe_request *request)
{
    return schema_format(&probe_request_schema, request, (struct json_style){});
}

bool parse_probe_request(const char *text, struct probe_request *request, struct error *error)
{
    return schema_parse(&probe_request_schema, text, strlen(text), request, error) ||
           error_wrap(error, "cannot parse the probe request");
}

void probe_request_free(struct probe_request *request)
{
    schema_free(&probe_request_schema, request);
}
