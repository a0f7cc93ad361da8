/* Time for deadlines. Every deadline in the project is a value of clock_now(). */
#pragma once

enum { SECONDS_PER_MINUTE = 60, SECONDS_PER_HOUR = 3600, SECONDS_PER_DAY = 86400 };

/* Returns the monotonic clock, in seconds. */
double clock_now(void);

/* Returns the time until `deadline` as a timeout for poll(): rounded up, and never negative. */
int get_milliseconds_until(double deadline);

/* Sleeps for `seconds`, even if signals arrive. Returns at once unless `seconds` is positive. */
void sleep_seconds(double seconds);

/* Waits until `fd` has one of the poll() `events`. Returns false if `deadline` passes first. */
bool wait_for_fd(int fd, short events, double deadline);
