/* NVML, read by a worker of its own while the others test the GPUs. */
#pragma once

#include "live/worker_pool.h"

/* A zeroed one stands for a container that has no NVML. It never has a reading. */
struct health_watch {
    struct worker_pool *pool;
    struct worker *worker;
    step_vec readings; /* oldest first; the last may still be pending */
};

/* Begins the first reading. NVML is the library's path. */
struct health_watch health_watch_start(struct worker_pool *pool, const struct environment *environment,
                                       const char *nvml);
/* Begins another reading after the last, unless that has failed or the deadline has passed. */
void health_watch_read_again(struct health_watch *watch);

/* Waits for the readings. NVML can take half a minute to start, so only the deadline limits this. */
void health_watch_wait(const struct health_watch *watch);
/* The same, for at most half of the time that is left, so that the tests can still follow. */
void health_watch_wait_sparingly(const struct health_watch *watch);
/* The first reading, or NULL. */
const struct step *health_watch_first(const struct health_watch *watch);
