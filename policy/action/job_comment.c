/* The stored form of nccl-check's part of a job's AdminComment. */
#include "policy/action/job_comment.h"

#define SCHEMA_STRUCT struct job_comment
const struct schema job_comment_schema = SCHEMA(
    ENUM_FIELD("verdict", verdict, verdict_names),
    FIELD("summary", summary),
    ENUM_FIELD("response", response, job_response_names, .presence = FIELD_OPTIONAL),
    FIELD("restarts", restart_count, .presence = FIELD_OPTIONAL, .empty_value = NO_COUNT),
    FIELD("stops", requeue_count, .presence = FIELD_OPTIONAL, .empty_value = NO_COUNT),
    FIELD("fruitless_stops", ineffective_requeue_count, .presence = FIELD_OPTIONAL,
          .empty_value = NO_COUNT),
    FIELD("earlier", earlier_summary, .presence = FIELD_OPTIONAL));
#undef SCHEMA_STRUCT

void job_comment_free(struct job_comment *comment)
{
    schema_free(&job_comment_schema, comment);
}
