/* `cudagate copy`: cudagate's own image has no cp with which to put it into a volume. */
#pragma once

#include "base/error.h"

/* DESTINATION is a file, or an existing directory. */
bool copy_program(const char *destination, bool the_probe, struct error *error);
