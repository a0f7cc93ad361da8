/* Whether and when nodes run a test again within the same check. */
#pragma once

/* In ascending priority. */
enum retest_mode {
    RETEST_NONE,
    RETEST_AFTER_DELAY, /* only if the timeout leaves time for transient congestion to end */
    RETEST_IMMEDIATELY,
};
