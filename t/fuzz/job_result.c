/* The result file that a gate writes for the plugin. */
#include "runner/protocol/job_state.h"
#include "t/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    set_mock_files(data, size);
    CLEANUP(job_result_free) struct job_result result = {};
    struct error error;
    if (read_job_result(1, &result, &error))
        assert(strlen(result.verdict) + strlen(result.output_text) < size);
    else
        assert(!result.output_text);
    /* A damaged file must not block a job's tasks. */
    assert(!result.blocks_tasks || data[0] == '1');
    return 0;
}
