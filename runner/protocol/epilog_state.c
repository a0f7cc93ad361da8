/* Reads and writes EPILOG_STATE_FILE. */
#include "runner/protocol/epilog_state.h"

#include "common/file.h"
#include "runner/protocol/job_state.h"

enum { EPILOG_STATE_MAX_BYTES = 1 << 20 };

/* A job's prolog and epilog may run different releases, so the keys must not change. */
#define SCHEMA_STRUCT struct epilog_state
const struct schema epilog_state_schema =
    SCHEMA(FIELD("partition", partition), FIELD("restarts", restart_count),
           FIELD("node_count", node_count), FIELD("gpus", gpus));
#undef SCHEMA_STRUCT

bool write_epilog_state(uint32_t job_id, const struct epilog_state *state, struct error *error)
{
    AUTO_FREE char *text = schema_format(&epilog_state_schema, state, (struct json_style){});
    return create_job_directory(job_id, error) &&
           replace_file(get_job_path(job_id, EPILOG_STATE_FILE).text, text, 0600, WRITE_CACHED,
                        error);
}

bool read_epilog_state(uint32_t job_id, struct epilog_state *state, struct error *error)
{
    return schema_load_file(&epilog_state_schema, get_job_path(job_id, EPILOG_STATE_FILE).text,
                            EPILOG_STATE_MAX_BYTES, state, error);
}

void epilog_state_free(struct epilog_state *state)
{
    schema_free(&epilog_state_schema, state);
}
