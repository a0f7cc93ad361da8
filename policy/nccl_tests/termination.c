/* The table of the messages that end a run. */
#include "policy/nccl_tests/termination.h"

#include <string.h>

#include "common/alloc.h"

/* The first text that a line contains decides. */
static const struct {
    const char *text;
    enum termination_type type;
} termination_messages[] = {
    {"Test NCCL failure", TERMINATION_TEST_ERROR},
    {"Test CUDA failure", TERMINATION_TEST_ERROR},
    {"Invalid number of GPUs", TERMINATION_TEST_ERROR},
    {"Test failure", TERMINATION_GENERIC_ERROR},
    {"NCCL failure ", TERMINATION_GENERIC_ERROR},
    {"Cuda failure common.cu", TERMINATION_GENERIC_ERROR},
    {"Segmentation fault", TERMINATION_GENERIC_ERROR},
    {"Bus error", TERMINATION_GENERIC_ERROR},
    {"(core dumped)", TERMINATION_GENERIC_ERROR},
    {"Exited with exit code", TERMINATION_GENERIC_ERROR},
    {"exited with non-zero status", TERMINATION_GENERIC_ERROR},
    {"exited on signal", TERMINATION_GENERIC_ERROR},
    {"Test timeout", TERMINATION_TIMEOUT},
    {" CANCELLED AT ", TERMINATION_TIMEOUT},
};

enum termination_type classify_termination(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(termination_messages); i++)
        if (strstr(line, termination_messages[i].text))
            return termination_messages[i].type;
    return TERMINATION_NONE;
}
