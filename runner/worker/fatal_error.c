/* Reports a worker's fatal error to its runner. */
#include "runner/worker/fatal_error.h"

#include <unistd.h>

#include "runner/worker/runner_channel.h"

void report_fatal_error(enum outcome outcome, symptom_set symptoms, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *detail = xvformat(format, arguments);
    va_end(arguments);
    send_to_runner(&(struct worker_message){
        .type = WORKER_MESSAGE_RESULT,
        .outcome = outcome,
        .symptoms = symptoms,
        .detail = detail,
    });
    /* An exit would close the worker's connections, and its peers would then report that error
     * instead of their own outcome. */
    for (;;)
        pause();
}
