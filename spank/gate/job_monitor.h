/* scancel does not end a prolog, so during a long check the leader polls the state of the job. */
#pragma once

#include "spank/gate/transport.h"

/* Starts a detached thread that calls transport_report_error() once this attempt of the job has
 * ended. `transport` must remain valid until the process exits. Does nothing if no thread can be
 * created. */
void start_job_monitor(const struct gate_transport *transport);
