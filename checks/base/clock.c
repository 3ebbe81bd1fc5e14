#include "base/clock.h"

#include <math.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>

/* So much of each pause still counts. */
static const double longest_gap_between_ticks = 5 * CLOCK_TICK_SECONDS;
static const double longest_wait = 60;

/* After a pause, any process may wake before the one that ticks. The horizon keeps it from seeing the jump.
 */
struct pauses {
    _Atomic double total;
    _Atomic double horizon; /* the latest time that the clock may show before the next tick */
};

static struct pauses *pauses;

double clock_now(void)
{
    if (!pauses)
        return clock_monotonic();

    /* In this order, the reverse of clock_tick's, a tick or a pause between the reads does no harm. */
    double horizon = pauses->horizon;
    double total = pauses->total;
    double now = clock_monotonic() - total;
    return MIN(now, horizon);
}

int clock_milliseconds_until(double deadline)
{
    double left = deadline - clock_now();
    if (left <= 0)
        return 0;
    return (int)(MIN(left, longest_wait) * 1000) + 1;
}

struct timespec clock_timespec_until(double deadline)
{
    int milliseconds = clock_milliseconds_until(deadline);
    return (struct timespec){.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1000000L};
}

void clock_tick(void)
{
    if (!pauses) {
        void *page = mmap(NULL, sizeof *pauses, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return;
        pauses = page;
        pauses->horizon = INFINITY;
    }

    double now = clock_monotonic() - pauses->total;
    if (now > pauses->horizon) {
        pauses->total = pauses->total + (now - pauses->horizon);
        now = pauses->horizon;
    }
    pauses->horizon = now + longest_gap_between_ticks;
}

void clock_stop_ticking(void)
{
    if (!pauses)
        return;

    clock_tick();
    pauses->horizon = INFINITY;
}
