/* Logs the events of one host of a busy cluster, each with the simulated time. */
#pragma once

#include "policy/action/action.h"
#include "t/simulator/model.h"
#include "t/simulator/scheduler.h"

/* Logs `text` about `host` of `model`. Takes ownership of `text`. */
void log_host_event(const struct model *model, int host, char *text);

/* Logs the report of `job` if that has `traced_host`, which may be NO_INDEX. Each of its hosts is
 * listed with the number of its group, and with a star if it is faulty in `model`. */
void trace_check(const struct model *model, int traced_host, const struct simulated_job *job);

/* Logs `action` if it changes `traced_host` of `model`, which may be NO_INDEX. */
void trace_action(const struct model *model, int traced_host, const struct action *action);
