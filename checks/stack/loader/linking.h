/* The loader's checks once every file is mapped. Both cover the objects from FIRST on, and add problems. */
#pragma once

#include "stack/loader/process.h"

void linking_check_versions(struct process *process, size_t first);
/* The scope is the global one plus GROUP. */
void linking_check_symbols(struct process *process, size_t first, const object_vec *group, bool lazy);
