/* Required means passed, or an exit code other than 0. These run last, and hold whatever else is ignored,
 * busy or unsupported, so no other rule has to foresee every way in which a check can be left out. */
#pragma once

#include "verdict/report.h"

void insist_on_rehearsal(struct report *report);
/* The live tests, and the keys that only a running driver can answer. */
void insist_on_host_checks(struct report *report);
