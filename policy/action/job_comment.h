/* nccl-check's part of a job's AdminComment, which summarizes the job's latest check. Read and
 * write it with slurm_comment.h. docs/reports.md describes the keys. */
#pragma once

#include "policy/report/report.h"

/* The value of a count that the comment does not have. */
enum { NO_COUNT = -1 };

struct job_comment {
    enum verdict_kind verdict;
    char *summary;
    enum job_response response;
    int restart_count; /* of the attempt that was checked, or NO_COUNT */
    /* Requeues by nccl-check, including this response. Both are NO_COUNT if there was none. */
    int requeue_count, ineffective_requeue_count;
    char *earlier_summary; /* why the previous attempt was requeued, or null */
};

/* Only the verdict and the summary are required. */
extern const struct schema job_comment_schema;

/* Frees all that `comment` owns, and zeroes it. */
void job_comment_free(struct job_comment *comment);
