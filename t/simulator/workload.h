/* The users' jobs of a busy cluster, whose queue is never empty. */
#pragma once

#include "t/simulator/random.h"
#include "t/simulator/scheduler.h"

enum load {
    LOAD_BACKFILL, /* jobs have whole hosts, and a host is idle only while no queued job fits */
    LOAD_FULL,     /* the same, but a one-node job takes such a host at once */
    LOAD_SHARED,   /* as LOAD_BACKFILL, but half of the jobs have half of the GPUs of each host */
};

/* Indexed by enum load; ends with null. */
extern const char *const load_names[];

struct workload {
    enum load load;
    int max_job_size; /* in hosts */
    struct random random;
};

/* Fills the queue of `scheduler` with jobs of `workload`, and starts all that can start. */
void schedule_workload(struct workload *workload, struct scheduler *scheduler);
