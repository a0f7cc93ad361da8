/* The options of srun, sbatch and salloc. The plugin validates them at submission, and the gate
 * again, because a user can forge their variables. The plugin may call all but
 * job_options_read_environment(), as they neither allocate nor exit. */
#pragma once

#include "policy/model/values.h"

enum job_option {
    JOB_OPTION_LEVEL,
    JOB_OPTION_MIN_BUSBW,
    JOB_OPTION_ON_FAIL,
    JOB_OPTION_SPARES,
    JOB_OPTION_REPORT,
    JOB_OPTION_COUNT
};

struct job_option_spec {
    const char *name;                 /* without the leading "--" */
    const char *environment_variable; /* carries the value from the submit command to the gate */
    const char *argument_name;        /* for --help */
    const char *usage;                /* for --help */
};

/* Indexed by enum job_option. */
extern const struct job_option_spec job_option_specs[JOB_OPTION_COUNT];

struct job_options {
    bool is_any_given;
    enum level level;
    double min_busbw; /* GB/s; 0 if not given */
    enum on_fail on_fail;
    int spare_count;
    const char *report_path; /* points into the parsed text; null if not given */
};

#define DEFAULT_JOB_OPTIONS ((struct job_options){.level = LEVEL_QUICK})

/* Parses `text` as the value of `option` into `options`, and sets `options->is_any_given`. `text`
 * is null for an option without a value, and must outlive `options`. On failure the option's field
 * is unchanged, and `error` describes the valid values. */
[[nodiscard]] bool job_options_parse(struct job_options *options, enum job_option option,
                                     const char *text, struct error *error);

/* Returns the options in this process's environment. Logs and ignores invalid values. */
struct job_options job_options_read_environment(void);

/* Returns true if the job has given any option, and has not set the level to `off`. */
bool job_options_request_check(const struct job_options *options);
