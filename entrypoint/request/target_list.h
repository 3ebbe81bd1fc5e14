/* --targets: the fleet's own list of its nodes, as targets. Equal nodes become one target. */
#pragma once

#include "verdict/spec.h"

/* These add to TARGETS. PATH may be a pipe, or `-` for stdin. */
bool target_list_read(const char *path, target_vec *targets, struct error *error);
bool target_list_parse(const char *text, target_vec *targets, struct error *error);
