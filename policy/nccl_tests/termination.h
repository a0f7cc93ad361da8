/* Recognizes the lines with which nccl-tests, a shell or a launcher reports the end of a run. */
#pragma once

enum termination_type {
    TERMINATION_NONE,
    /* An error of nccl-tests. It implies a run, even if the log has nothing else of one. */
    TERMINATION_TEST_ERROR,
    /* An error that any program could have had, so it counts only during a run. */
    TERMINATION_GENERIC_ERROR,
    TERMINATION_TIMEOUT, /* or a cancellation */
};

/* Returns the type of termination that `line` reports. */
enum termination_type classify_termination(const char *line);
