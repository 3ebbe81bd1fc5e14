/* Bytes that are read once, from start to end, and decompressed on the way if they are gzip or zstd. */
#pragma once

#include "base/error.h"
#include "base/reader.h"

#include <sys/types.h>

struct stream_source {
    /* Returns how many bytes it gave, 0 at the end, or -1. */
    ssize_t (*read)(void *context, void *buffer, size_t size, struct error *error);
    void *context;
};

/* Whether HEAD is the start of compressed data, also of a kind that a stream refuses. */
bool looks_compressed(struct reader head);

/* The caller closes it, unless it is NULL. */
struct stream *stream_open(struct stream_source source, struct error *error);
void stream_close(struct stream *stream);

/* *BLOCK is valid until the next call, and empty at the end. */
bool stream_next(struct stream *stream, struct reader *block, struct error *error);
