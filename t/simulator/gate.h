/* Runs the gate of each job of a simulated scheduler: the real check, history and decisions
 * (policy/action/decide.h). No RPC fails, and an action takes no time. */
#pragma once

#include "policy/action/action.h"
#include "policy/config/settings.h"
#include "t/simulator/scheduler.h"

struct site {
    struct scheduler scheduler;
    struct settings settings;
    /* StateDir is node-local, so a leader can read no files of other nodes. */
    bool has_local_state;
    void *context; /* for the callbacks, each of which may be null */
    /* Is called when `job` has its report, at the start time of its check. */
    void (*on_check)(void *context, const struct simulated_job *job);
    /* Is called before `action`, which follows from the report of `job`, is executed. */
    void (*on_action)(void *context, const struct simulated_job *job, const struct action *action);
};

/* Executes the decisions on the report of `job`, whose check has just ended, and makes the job
 * running. The report stays in the job. */
void site_act_on_report(struct site *site, struct simulated_job *job);

/* Advances `site` to its scheduler's next event, and handles that. Returns false if none remains.
 */
bool site_handle_next_event(struct site *site);
