/* Parses the options of srun, sbatch and salloc. */
#include "policy/config/job_options.h"

#include <ctype.h>
#include <string.h>

enum { MAX_REPORT_PATH_BYTES = 1000 };

const struct job_option_spec job_option_specs[JOB_OPTION_COUNT] = {
    [JOB_OPTION_LEVEL] = {"nccl-check", "SPANK_NCCL_CHECK_LEVEL", "quick|full|off",
                          "Check the GPUs and their links with NCCL before the job starts."},
    [JOB_OPTION_MIN_BUSBW] = {"nccl-check-min-busbw", "SPANK_NCCL_CHECK_MIN_BUSBW", "GBPS",
                              "Cancel the job if its allreduce busbw is under this many GB/s."},
    [JOB_OPTION_ON_FAIL] = {"nccl-check-on-fail", "SPANK_NCCL_CHECK_ON_FAIL",
                            "auto|requeue|cancel|warn",
                            "What happens to the job if the check fails."},
    [JOB_OPTION_SPARES] = {"nccl-check-spares", "SPANK_NCCL_CHECK_SPARES", "N",
                           "A batch job releases up to N faulty nodes, and starts on the rest."},
    [JOB_OPTION_REPORT] = {"nccl-check-report", "SPANK_NCCL_CHECK_REPORT", "FILE",
                           "Write the check's JSON report to FILE."},
};

/* Slurm passes a missing value to the nodes as "" or as "(null)". */
static bool is_value_missing(const char *text)
{
    return !text || !*text || strcmp(text, "(null)") == 0;
}

[[nodiscard]] static bool parse_report_path(const char *text, const char **path,
                                            struct error *error)
{
    size_t length = strlen(text);
    if (length == 0 || text[length - 1] == '/')
        return error_set(error, "give the name of a file");
    if (length > MAX_REPORT_PATH_BYTES)
        return error_set(error, "give a file name of at most %d bytes", MAX_REPORT_PATH_BYTES);
    for (const char *cursor = text; *cursor; cursor++)
        if (iscntrl((unsigned char)*cursor))
            return error_set(error, "give a file name without control characters");
    *path = text;
    return true;
}

bool job_options_parse(struct job_options *options, enum job_option option, const char *text,
                       struct error *error)
{
    options->is_any_given = true;
    if (is_value_missing(text))
        text = option == JOB_OPTION_LEVEL ? level_names[LEVEL_QUICK] : "";
    switch (option) {
    case JOB_OPTION_LEVEL:
        return parse_level(text, &options->level, error);
    case JOB_OPTION_MIN_BUSBW:
        return parse_busbw(text, &options->min_busbw, error);
    case JOB_OPTION_ON_FAIL:
        return parse_on_fail(text, &options->on_fail, error);
    case JOB_OPTION_SPARES:
        return parse_count(text, &options->spare_count, error);
    default:
        return parse_report_path(text, &options->report_path, error);
    }
}

bool job_options_request_check(const struct job_options *options)
{
    return options->is_any_given && options->level != LEVEL_OFF;
}
