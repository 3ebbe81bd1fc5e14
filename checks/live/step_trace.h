/* What --verbose shows of a worker: each call with its status and time, and each fact. */
#pragma once

#include "live/step.h"

void trace_step_start(int worker, const struct step *step);
/* RECORD must be valid. */
void trace_reply(int worker, const struct wire_record *record);
void trace_step_end(int worker, const struct step *step);
