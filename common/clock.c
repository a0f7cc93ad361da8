#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <time.h>

double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int get_milliseconds_until(double deadline)
{
    double remaining_milliseconds = (deadline - clock_now()) * 1e3;
    if (remaining_milliseconds <= 0)
        return 0;
    return remaining_milliseconds >= INT_MAX ? INT_MAX : (int)remaining_milliseconds + 1;
}

void sleep_seconds(double seconds)
{
    if (seconds <= 0)
        return;
    struct timespec remaining = {.tv_sec = (time_t)seconds};
    remaining.tv_nsec = (long)((seconds - (double)remaining.tv_sec) * 1e9);
    while (nanosleep(&remaining, &remaining) != 0 && errno == EINTR)
        continue;
}

bool wait_for_fd(int fd, short events, double deadline)
{
    struct pollfd request = {.fd = fd, .events = events};
    int ready_count;
    do
        ready_count = poll(&request, 1, get_milliseconds_until(deadline));
    while (ready_count < 0 && errno == EINTR);
    return ready_count > 0;
}
