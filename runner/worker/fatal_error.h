/* How a worker handles errors. It never recovers from one, because a CUDA error can be sticky: it
 * reports the error, and the runner starts a new worker if it needs one. */
#pragma once

#include "policy/model/check.h"

/* The `symptoms` of an error that suggests no particular cause. */
#define NO_SYMPTOMS ((symptom_set){})

/* Sends the runner `outcome` as the result of the current request, and blocks until the worker is
 * killed. `symptoms` select the cause. The formatted text is only displayed. */
[[noreturn]] void report_fatal_error(enum outcome outcome, symptom_set symptoms, const char *format,
                                     ...) PRINTF_LIKE(3, 4);
