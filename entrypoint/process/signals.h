/* The signal state that cudagate was given, which is the state that the job must get. */
#pragma once

#include <signal.h>

/* Saves the state, then blocks SIGCHLD and the signals that end the gate. PID 1 gets no default actions,
 * so the gate takes these itself. Those that came ignored or blocked stay so. Returns what it blocked. */
sigset_t signals_take_over(void);
void signals_restore(void);
/* A pending signal that ends the gate, or 0. It also discards our own SIGCHLD. */
int signals_pending_stop(void);
