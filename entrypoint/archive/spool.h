/* The one temporary file, which holds what is kept of compressed layers. It has no name, so nothing is left
 * behind however the process ends. Failure is sticky. */
#pragma once

#include "base/error.h"
#include "base/reader.h"

struct spool {
    const char *directory;
    const char *failure;
    bool is_open;
    int fd;

    uint64_t size; /* with its holes, and with the bytes that wait in the buffer */
    uint8_t *buffer;
    size_t buffered;
};

/* Creates the file on the first call. */
int spool_descriptor(struct spool *spool);
void spool_write(struct spool *spool, struct reader bytes);
/* Leaves a hole, which reads as zeros and takes no room. */
void spool_skip(struct spool *spool, uint64_t count);
/* Makes all that was written readable. */
bool spool_finish(struct spool *spool, struct error *error);
