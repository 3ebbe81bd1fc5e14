/* A supervised job stays in our process group, so a signal sent to the group reaches it by itself, while one
 * sent to our PID must be passed on. The kernel does not say which kind a signal was. The witness is an idle
 * child in the same group: whatever it got too was sent to the group. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* All signals must be blocked. */
struct witness witness_start(void);
/* Whether the witness got this signal since it was last asked. Without a witness the answer is no. */
bool witness_got(struct witness *witness, int number);
void witness_end(struct witness *witness);
/* For a witness that has died, and was reaped. */
void witness_forget(struct witness *witness);

/* Closes all but stderr and KEPT, so that whoever waits for the job to close a pipe does not wait for us. */
void close_the_jobs_descriptors(int kept);
