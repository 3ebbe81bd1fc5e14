/* An image that is judged from outside: the one that --root or --archive names. */
#pragma once

#include "base/files.h"
#include "request/image_config.h"
#include "request/options.h"

/* OWN_ENVIRONMENT is cudagate's, for TMPDIR. A large compressed archive takes minutes. */
bool outside_image_open(const struct options *options, const struct environment *own_environment,
                        struct root *root, struct image_config *config, struct error *error);
