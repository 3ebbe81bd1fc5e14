/* A file that the user names on the command line. Unlike a file of the image it may be a pipe, and `-` is
 * stdin. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* These two set errno when they fail. The caller closes the descriptor. */
int user_file_open(const char *path);
/* Like read(), but it waits for a descriptor that does not block. */
ssize_t user_file_read(int fd, void *buffer, size_t size);

/* The whole file as UTF-8 with no byte order mark, or NULL. */
const char *user_file_text(const char *path, size_t limit, struct error *error);
