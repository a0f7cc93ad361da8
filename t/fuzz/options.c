/* Fuzzes the options of srun, sbatch and salloc, with the input as the value of each. */
#include <math.h>

#include "common/alloc.h"
#include "policy/config/job_options.h"
#include "t/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    for (enum job_option option = 0; option < JOB_OPTION_COUNT; option++) {
        struct job_options options = DEFAULT_JOB_OPTIONS;
        struct error error;
        if (!job_options_parse(&options, option, text, &error))
            assert(options.level == LEVEL_QUICK && options.min_busbw == 0 &&
                   options.on_fail == ON_FAIL_AUTO && !options.report_path);
        assert(options.level <= LEVEL_FULL && options.on_fail <= ON_FAIL_WARN);
        assert(isfinite(options.min_busbw) && options.min_busbw >= 0);
        if (options.report_path)
            assert_one_line(options.report_path);
    }
    return 0;
}
