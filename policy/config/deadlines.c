/* Divides the time of a prolog or an epilog among the gate's phases. */
#include "policy/config/deadlines.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/string_util.h"

/* The time for all gates to join, as a fraction of Timeout. */
static constexpr double JOIN_TIMEOUT_FRACTION = 0.25;

/* The margin is the time after Timeout for reporting, acting and cleanup. */
static constexpr double MIN_MARGIN_SECONDS = 12;
static constexpr double MAX_MARGIN_SECONDS = 30;
/* The margin is Timeout divided by this, within those limits. */
static constexpr double TIMEOUT_MARGIN_DIVISOR = 2;
/* It is also at most the remainder of Slurm's limit divided by this. */
static constexpr double REMAINING_MARGIN_DIVISOR = 2;
/* The margin divided by these is the time after Timeout for the report and for the actions, and the
 * time for each cleanup step. */
static constexpr double REPORT_MARGIN_DIVISOR = 6;
static constexpr double ACTION_MARGIN_DIVISOR = 2;
static constexpr double CLEANUP_MARGIN_DIVISOR = 12;

/* With less of Slurm's limit remaining, no check starts. */
static constexpr double MIN_REMAINING_SECONDS = 3;

/* The time that a shortened prolog reserves after its last round. */
static constexpr double SHORTENED_MARGIN_SECONDS = 3;
/* The part of that time which it reserves after the report. */
static constexpr double SHORTENED_REPORT_MARGIN_SECONDS = SHORTENED_MARGIN_SECONDS / 2;

/* Returns the seconds of Slurm's limit that other plugins or the site's script have used, or 0 if
 * unknown. Slurm makes each prolog and epilog a process group, so this is its leader's age. */
static double get_elapsed_script_seconds(void)
{
    /* The index of `starttime` in /proc/PID/stat, counted from the ")" that ends the name. */
    enum { STAT_MAX_BYTES = 4096, START_TIME_FIELD_INDEX = 20 };
    AUTO_FREE char *path = xformat("/proc/%d/stat", getpgrp());
    AUTO_FREE char *text = nullptr;
    struct error ignored;
    if (!read_file(path, STAT_MAX_BYTES, &text, nullptr, &ignored))
        return 0;
    CLEANUP(strings_free) struct strings fields = strings_split(or_empty(strrchr(text, ')')), " ");
    struct timespec now;
    if (fields.count <= START_TIME_FIELD_INDEX || clock_gettime(CLOCK_BOOTTIME, &now) != 0)
        return 0;
    double start_time =
        strtod(fields.items[START_TIME_FIELD_INDEX], nullptr) / (double)sysconf(_SC_CLK_TCK);
    return MAX((double)now.tv_sec + (double)now.tv_nsec / 1e9 - start_time, 0);
}

static double compute_margin_seconds(double timeout_seconds)
{
    return MIN(MAX(timeout_seconds / TIMEOUT_MARGIN_DIVISOR, MIN_MARGIN_SECONDS),
               MAX_MARGIN_SECONDS);
}

/* A gate may start a whole join phase before the leader, and its prolog is then that much longer.
 */
double compute_max_prolog_seconds(double timeout_seconds)
{
    return (1 + JOIN_TIMEOUT_FRACTION) * timeout_seconds + compute_margin_seconds(timeout_seconds);
}

void shorten_deadlines(struct deadlines *deadlines, double max_prolog_seconds)
{
    deadlines->rounds_seconds =
        MIN(deadlines->rounds_seconds, max_prolog_seconds - SHORTENED_MARGIN_SECONDS);
    deadlines->report_seconds =
        MIN(deadlines->report_seconds, max_prolog_seconds - SHORTENED_REPORT_MARGIN_SECONDS);
}

struct deadlines compute_deadlines(double timeout_seconds, int slurm_limit_seconds)
{
    double margin_seconds = compute_margin_seconds(timeout_seconds);
    if (slurm_limit_seconds > 0) {
        double elapsed_seconds = get_elapsed_script_seconds();
        double remaining_seconds = MAX(slurm_limit_seconds - elapsed_seconds, 0);
        margin_seconds = MIN(margin_seconds, remaining_seconds / REMAINING_MARGIN_DIVISOR);
        double max_timeout_seconds =
            (remaining_seconds - margin_seconds) / (1 + JOIN_TIMEOUT_FRACTION);
        timeout_seconds = remaining_seconds < MIN_REMAINING_SECONDS
                              ? 0
                              : MIN(timeout_seconds, max_timeout_seconds);
    }
    return (struct deadlines){
        .join_seconds = JOIN_TIMEOUT_FRACTION * timeout_seconds,
        .rounds_seconds = timeout_seconds,
        .report_seconds = timeout_seconds + margin_seconds / REPORT_MARGIN_DIVISOR,
        .action_seconds = timeout_seconds + margin_seconds / ACTION_MARGIN_DIVISOR,
        .cleanup_step_seconds = margin_seconds / CLEANUP_MARGIN_DIVISOR,
    };
}
