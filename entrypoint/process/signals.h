/* The signal state that cudagate was given, which is the state that the job must get. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Saves the state, then blocks SIGCHLD and the signals that end the gate. PID 1 gets no default actions,
 * so the gate takes these itself. Those that came ignored or blocked stay so. */
void signals_take_over(void);
/* The signals that it blocked. */
const sigset_t *signals_taken(void);
/* A pending signal that ends the gate, or 0. It also discards our own SIGCHLD. */
int signals_pending_stop(void);
void signals_restore(void);

/* Whether it is one of the signals by which people and schedulers end a job. */
bool signal_asks_to_end(int number);
sigset_t signal_set_of(int number);
