/* A path that the user gave for output. It may name a file, a link, a device, a pipe or a stream. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum destination_kind {
    DESTINATION_NEW_FILE,
    DESTINATION_OLD_FILE,
    DESTINATION_OUR_STREAM,   /* One of our descriptors writes to it, whatever kind of file it is. */
    DESTINATION_OTHER_STREAM, /* a device, a pipe, or a descriptor of another process */
};

struct destination {
    enum destination_kind kind;
    const char *path; /* with the links at its end followed, so that they are never replaced */
    int fd;           /* of DESTINATION_OUR_STREAM */
    mode_t mode;      /* what a file will get: that of the old one, or else what the umask leaves */
    uid_t owner;
    gid_t group;
};

struct destination destination_find(const char *path);
bool destination_is_stream(const struct destination *destination);

/* Adds to a stream. Replaces a file whole, or else leaves it as it was; only a file that cannot be replaced,
 * such as a bind mount, is rewritten in place, and is left empty if that fails. */
bool destination_write(const struct destination *destination, const void *data, size_t size,
                       struct error *error);
/* Makes the directories that a new file lacks. */
void destination_make_directories(const struct destination *destination);
/* Removes an old file, or else empties it. */
void destination_discard(const struct destination *destination);
