/* `cudagate init`: a short manifest that pins what is there. */
#pragma once

#include "gate/gate.h"

const char *render_pinned_manifest(const struct gate *gate);
