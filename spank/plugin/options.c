/* Registers the --nccl-check options with Slurm, and passes their values to the gate. */
#include "spank/plugin/plugin.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "runner/protocol/job_state.h"

/* The values of spank_option.has_arg. */
enum { ARGUMENT_REQUIRED = 1, ARGUMENT_OPTIONAL = 2 };

static struct job_options parsed_options = {.level = LEVEL_QUICK};
static char *option_texts[JOB_OPTION_COUNT];

static int handle_option(int option, const char *argument, int is_remote)
{
    const char *text = argument ? argument : "";
    free(option_texts[option]);
    option_texts[option] = strdup(text);
    struct error error;
    /* Slurm would count a failure in slurmstepd as the node's. The gate validates the value too. */
    if (job_options_parse(&parsed_options, (enum job_option)option, option_texts[option], &error) ||
        is_remote)
        return 0;
    slurm_error("--%s=%.100s: %s", job_option_specs[option].name, text, error.message);
    return -1;
}

void register_options(spank_t spank)
{
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++) {
        const struct job_option_spec *spec = &job_option_specs[option];
        /* Slurm's fields are not const, but it only reads them. */
        struct spank_option spank_option = {
            .name = (char *)spec->name,
            .arginfo = (char *)spec->argument_name,
            .usage = (char *)spec->usage,
            .has_arg = option == JOB_OPTION_LEVEL ? ARGUMENT_OPTIONAL : ARGUMENT_REQUIRED,
            .val = (int)option,
            .cb = handle_option,
        };
        spank_option_register(spank, &spank_option);
    }
}

/* Slurm exports a job's SPANK options and variables to the job, and its commands read them back. */
void unset_inherited_options(void)
{
    static const char pattern[] = "?(_)SLURM_SPANK_*@(OPTION_nccl_check|NCCL_CHECK)_*";
    for (size_t i = 0; environ[i];) {
        char *name = strndup(environ[i], strcspn(environ[i], "="));
        bool is_removed = name && fnmatch(pattern, name, FNM_EXTMATCH) == 0 && getenv(name) &&
                          unsetenv(name) == 0;
        free(name);
        if (!is_removed)
            i++;
    }
}

/* In the prolog, Slurm gives each of these variables the prefix SPANK_. */
void send_options_to_prolog(spank_t spank)
{
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++) {
        const char *name = job_option_specs[option].environment_variable + strlen("SPANK_");
        if (option_texts[option])
            spank_job_control_setenv(spank, name, option_texts[option], true);
    }
    bool is_srun = spank_context() == S_CTX_LOCAL;
    if (is_srun)
        spank_job_control_setenv(spank, FROM_SRUN_VARIABLE, "1", true);
    /* Probe jobs are submitted with srun, and retest jobs with sbatch. */
    const char *name = is_srun ? PROBE_VARIABLE : RETEST_VARIABLE, *value = getenv(name);
    if (value)
        spank_job_control_setenv(spank, name, value, true);
}

const char *get_option_text(enum job_option option)
{
    return option_texts[option];
}

bool is_check_requested(void)
{
    return job_options_request_check(&parsed_options);
}
