#pragma once

#include <time.h>

/* Seconds on the monotonic clock, which all processes share. */
static inline double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A timeout for poll() that ends no earlier than DEADLINE, or after a minute. */
static inline int clock_milliseconds_until(double deadline)
{
    double left = deadline - clock_now();
    return left <= 0 ? 0 : left > 60 ? 60000 : (int)(left * 1000) + 1;
}
