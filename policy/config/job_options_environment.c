/* Reads a job's options from the environment. This is separate from job_options.c, which the plugin
 * links, because logging allocates. */
#include <stdlib.h>

#include "common/log.h"
#include "policy/config/job_options.h"

struct job_options job_options_read_environment(void)
{
    struct job_options options = DEFAULT_JOB_OPTIONS;
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++) {
        const char *text = getenv(job_option_specs[option].environment_variable);
        struct error error;
        /* Only a forged value is invalid here. To fail would let it bypass the site's check. */
        if (text && !job_options_parse(&options, option, text, &error))
            log_warning("--%s is ignored: %s", job_option_specs[option].name, error.message);
    }
    return options;
}
