/* What `nccl-check show` has found: a report, or a summary if the report is not available. */
#pragma once

#include "policy/action/job_comment.h"

/* One of a job's stored reports. */
struct job_attempt {
    int restart_count;
    bool is_selected; /* it is the loaded report */
    int64_t time;     /* seconds since the epoch; 0 if the report is unreadable */
    enum job_response response;
    char *headline; /* the error message if the report is unreadable */
};

enum summary_source {
    SUMMARY_SOURCE_ADMIN_COMMENT,
    SUMMARY_SOURCE_DRAIN_REASON,
    SUMMARY_SOURCE_HISTORY
};

/* Replaces a report that is not available on this host. */
struct fallback_summary {
    enum summary_source source;
    /* A source other than the AdminComment sets only the verdict and the summary. */
    struct job_comment comment;
    uint32_t job_id; /* 0 if a node was requested */
    char *node_name; /* null if a job was requested */
};

/* Describes struct fallback_summary as `show --json` prints it. */
extern const struct schema fallback_summary_schema;

/* A zeroed one is empty. */
struct loaded_report {
    struct report report;              /* zeroed if there is a `fallback` */
    char *json_text;                   /* the file that `report` was decoded from, or null */
    struct fallback_summary *fallback; /* or null */
    char *source_text;                 /* the report's path, or why there is only a summary */
    uint32_t job_id;                   /* of `attempts` */
    struct job_attempt *attempts;      /* oldest first; none if a file was requested */
    int attempt_count;
    const char *node_name; /* the requested node, or null; not owned */
    char *recovery_text;   /* says that this node has passed a later check, or null */
};

/* Returns the verdict of the report or the fallback summary in `loaded`. */
enum verdict_kind get_loaded_verdict(const struct loaded_report *loaded);

/* Frees all that `loaded` owns, and zeroes it. */
void loaded_report_free(struct loaded_report *loaded);
