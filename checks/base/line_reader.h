/* Reads logs of any size a line at a time, in a fixed amount of memory. */
#pragma once

#include "base/error.h"

struct line_reader {
    size_t max_length; /* A longer line comes in pieces, which have the same number. */
    void (*take_line)(void *context, const char *line, size_t number);
    void *context;
    char *line; /* NULL until the first file is read */
};

/* PATH may be a pipe, and `-` is stdin. A carriage return ends a piece too, since progress bars write no
 * newline. NUL bytes and a terminal's colour codes are dropped, and empty lines are not passed on. */
bool line_reader_read(struct line_reader *reader, const char *path, struct error *error);
