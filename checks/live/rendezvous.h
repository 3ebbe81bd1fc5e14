/* The members of a job meet at member 0, which hands them NCCL's unique id and their ranks. */
#pragma once

#include "host/launcher.h"
#include "live/worker_pool.h"

struct meeting {
    /* Given. Only member 0 has the id. */
    const struct job_layout *layout;
    int gpu_count;
    double timeout;
    const char *id;

    /* Learnt. */
    int first_rank, rank_count;
    int_vec absent;
    const char *detail;
    bool could_not_try; /* a fault of our own; DETAIL says which */
};

/* Returns whether everyone came. The time that it takes does not count against the pool's deadline. */
bool rendezvous(struct worker_pool *pool, const struct environment *environment, struct meeting *meeting);
