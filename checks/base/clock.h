/* The clock of every deadline. It leaves out the time for which the gate was paused, as by Ctrl-Z,
 * `docker pause` or `scontrol suspend`, so that a pause is never taken for a hang. */
#pragma once

#include <time.h>

/* Seconds on the kernel's monotonic clock, pauses included. This is all that the probe can use. */
static inline double clock_monotonic(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Seconds, without the pauses. The process that ticks and all of its forks read the same time. */
double clock_now(void);

/* A timeout for poll() that lasts until DEADLINE, or for a minute. A pause moves the deadline away, so
 * compare clock_now() with it again when the wait ends. */
int clock_milliseconds_until(double deadline);
/* The same, for ppoll() and sigtimedwait(). */
struct timespec clock_timespec_until(double deadline);

/* One process shows that the gate is running by ticking at least this often, from before it forks. The
 * clock stands still when a tick is overdue. */
#define CLOCK_TICK_SECONDS 0.05
void clock_tick(void);
/* Lets the clock run freely until the next tick. */
void clock_stop_ticking(void);
