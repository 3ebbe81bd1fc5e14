/* The checker's side of the shared state: what it tells the first process, and the terminal, as it works. */
#pragma once

#include "gate/gate.h"
#include "process/watchdog.h"

/* Makes REQUEST report its workers, its deadline and its findings to SHARED. A process has one checker. */
void observer_attach(struct gate_request *request, struct shared_state *shared);
/* Takes the line of progress off the terminal, if one was shown. */
void observer_clear_progress(void);
