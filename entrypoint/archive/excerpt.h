/* What is kept of a file that passes only once, in a compressed layer. Which files a verdict needs is known
 * only when every layer has been read, so this goes by what a verdict could read of each:
 *
 *   a program or library   everything but its GPU code, of which the headers say all that is asked
 *   C++ and CUDA sources   their first bytes
 *   other text             everything, if it is no larger than a script or a package's record can be
 *   the loader's cache     everything
 *   anything else          its first bytes, which show what it is not */
#pragma once

#include "archive/spool.h"
#include "archive/tar.h"

/* Gives ENTRY, which is TAR's current one, an extent in the spool if it is a file and has none yet. */
void excerpt_keep(struct tar *tar, struct tar_entry *entry, struct spool *spool);
