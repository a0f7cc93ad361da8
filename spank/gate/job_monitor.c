/* Aborts the check of a job that has ended. */
#include "spank/gate/job_monitor.h"

#include <pthread.h>

#include "common/clock.h"
#include "spank/gate/controller_state.h"

/* Longer than a check that passes, which therefore costs no RPC. */
static constexpr double POLL_INTERVAL_SECONDS = 5;

static void *monitor_thread_main(void *argument)
{
    const struct gate_transport *transport = argument;
    /* The main thread has its own controller_state. */
    struct controller_state controller = {.job = transport->job};
    struct error error;
    do
        sleep_seconds(POLL_INTERVAL_SECONDS);
    while (!reload_job_record(&controller, &error) || is_attempt_running(&controller));
    error_format(&error, "the check was aborted");
    transport_report_error(transport, &error);
    job_record_free(&controller.job_record);
    return nullptr;
}

void start_job_monitor(const struct gate_transport *transport)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, monitor_thread_main, (void *)transport) == 0)
        pthread_detach(thread);
}
