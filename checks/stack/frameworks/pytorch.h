/* PyTorch's rules for loading differ by release, so they are read from its own torch/__init__.py. */
#pragma once

#include "stack/frameworks/frameworks.h"

void pytorch_read_build(struct import *import);
/* What _load_global_deps does. */
void pytorch_preload(struct import *import);
/* The library that will open cuDNN 8's cnn_infer itself, or NULL. */
const struct object *pytorch_cnn_infer_opener(const struct process *process);
