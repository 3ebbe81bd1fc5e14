/* Files that the user gives us. Unlike a file of the image, one may be a pipe, and `-` is stdin.
 * This is the one place where their bytes become text. The functions set errno when they fail. */
#pragma once

#include "base/text.h"

#include <stdio.h>
#include <sys/types.h>

int user_file_open(const char *path);
/* Like read(), but it waits for a descriptor that does not block. */
ssize_t user_file_read(int fd, void *buffer, size_t size);

/* Text is UTF-8 unless a byte order mark says that it is UTF-16, as Windows PowerShell writes it. It comes
 * out as UTF-8, without the mark. Each of these passes a NULL on. */
FILE *user_text_open(const char *path);
FILE *user_text_of(char *bytes, size_t length);
/* The first LIMIT bytes, with a NUL after them. It closes FILE. */
const char *user_text_read(FILE *file, size_t limit, size_t *length);

bool starts_with_byte_order_mark(const void *data, size_t size);
