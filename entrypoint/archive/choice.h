/* Which of an archive's images is meant. */
#pragma once

#include "archive/manifests.h"

/* NAME and PLATFORM are the user's, and may be NULL. Where one image is there for several platforms and none
 * is named, this machine's is meant, as with `docker run`. */
bool choose_image(const listed_image_vec *images, const char *name, const char *platform,
                  struct listed_image *chosen, struct error *error);
/* Its name and platform, for a message. */
const char *listed_image_text(const struct listed_image *image);
