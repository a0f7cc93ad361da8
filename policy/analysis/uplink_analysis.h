/* Finds the leaf switches whose uplinks are slow, from the trials of the rail test.
 *
 * A "crossing" is a completed trial between NICs on two known, different switches. It is slow if
 * both NICs have been clearly faster with other peers, which excludes the NICs themselves. */
#pragma once

#include "policy/analysis/collective_analysis.h"
#include "policy/analysis/stage_analysis.h"

/* One slow crossing may be noise. */
enum { MIN_SLOW_UPLINK_ROUND_COUNT = 2 };

/* The crossings of one switch. */
struct uplink_record {
    bool has_passed;       /* a crossing passed, and was not slow */
    bool has_missed_limit; /* a slow crossing also missed a threshold, a baseline or the median */
    int slow_round_count;  /* the rounds with a slow crossing */
    int slow_trial_index;  /* the latest slow crossing; valid if `slow_round_count` is positive */
    bool is_isolated;      /* it has not passed, and is slow with a switch that has */
    bool is_unexplained;   /* it is slow with a switch that is not isolated */
};

struct uplink_analysis {
    struct uplink_record *records; /* by switch id */
    int switch_count;
    /* Most nodes miss the threshold, but only across switches: a pair on one switch has met it. A
     * crossing is then slow if it misses the threshold. */
    bool explains_ignored_threshold;
};

/* Returns true if `trial`, a trial of one rail of a pair in `check`, is a crossing. */
bool is_crossing(const struct check *check, const struct trial *trial);

/* Analyzes the crossings in `rails`, the analysis of STAGE_RAIL. Free the result with
 * uplink_analysis_free(). */
struct uplink_analysis analyze_uplinks(const struct stage_analysis *rails);

/* Frees what `analysis` owns. */
void uplink_analysis_free(struct uplink_analysis *analysis);

/* Returns true if the switch of `record` is repeatedly slow, has never passed, and no other switch
 * explains that. If only two switches were tested, it holds for both or neither. */
bool is_uplink_slow(const struct uplink_record *record);

/* Returns true if `trial`, a trial of STAGE_RAIL in `check`, is a crossing of a switch for which
 * is_uplink_slow() holds in `analysis`. */
bool crosses_slow_uplink(const struct uplink_analysis *analysis, const struct check *check,
                         const struct trial *trial);

/* Returns true if any of `collectives`, indexed by stage, is repeatedly below a threshold. A slow
 * uplink explains that even if the rails across it are within their limits. */
bool has_slow_collective(const struct collective_analysis collectives[STAGE_COUNT]);
