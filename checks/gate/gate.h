/* The only code that sequences: collect, judge, try fixes, test, diagnose. */
#pragma once

#include "gate/gate_state.h"

/* Collects the facts of the image, and judges nothing. */
struct gate *gate_inspect(const struct gate_request *request, struct report *report);
/* The image alone, and against the targets. */
struct gate *gate_image(const struct gate_request *request, struct report *report);
/* The image on this host, with the live tests. No worker is left when it returns, unless it is stuck. */
struct gate *gate_check(const struct gate_request *request, struct report *report);
/* In place of gate_check, for a request that REPORT has refused: tells the job's other nodes, if any. */
void gate_refuse(const struct gate_request *request, struct report *report);
