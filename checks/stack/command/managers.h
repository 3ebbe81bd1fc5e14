/* Where uv, conda, pyenv and their like keep the environment that they would switch to. */
#pragma once

#include "base/environment.h"
#include "stack/loader/image.h"

/* If WORDS are `uv run ...`, `conda run ...` or the like, puts that environment first on PATH. */
bool manager_enter(struct image *image, struct environment *environment, string_vec words);
/* The same for `source .../activate` and `conda activate NAME`. */
bool manager_activate(struct image *image, struct environment *environment, string_vec words);
/* The interpreter behind a pyenv shim, or PYTHON itself. */
const char *manager_unshim(struct image *image, const struct environment *environment, const char *python);
