/* The JSON form of a fallback summary, and the destructor of a loaded report. */
#include "cli/show/loaded_report.h"

static const char *const summary_source_names[] = {"AdminComment", "drain reason", "history",
                                                   nullptr};

#define SCHEMA_STRUCT struct fallback_summary
const struct schema fallback_summary_schema =
    SCHEMA(
    OBJECT_FIELD(nullptr, comment, &job_comment_schema),
    FIELD("job", job_id, .presence = FIELD_OPTIONAL),
    FIELD("node", node_name, .presence = FIELD_OPTIONAL),
    ENUM_FIELD("source", source, summary_source_names));
#undef SCHEMA_STRUCT

enum verdict_kind get_loaded_verdict(const struct loaded_report *loaded)
{
    return loaded->fallback ? loaded->fallback->comment.verdict : loaded->report.verdict;
}

void loaded_report_free(struct loaded_report *loaded)
{
    report_free(&loaded->report);
    free(loaded->json_text);
    if (loaded->fallback)
        schema_free(&fallback_summary_schema, loaded->fallback);
    free(loaded->fallback);
    free(loaded->source_text);
    for (int i = 0; i < loaded->attempt_count; i++)
        free(loaded->attempts[i].headline);
    free(loaded->attempts);
    free(loaded->recovery_text);
    *loaded = (struct loaded_report){};
}
