/* Writing to what cudagate was given: a descriptor that it shares with others, or a path of the user's. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/* Descriptors: print.c */

/* Writes it all, and waits for room even if FD does not block. Sets errno when it fails. */
bool print_text(int fd, const char *text);

/* Writes "cudagate: MESSAGE" to stderr, as one printable line. Nothing can be done if that fails. */
void print_complaint(const char *message);
/* Says on stderr why stdout did not take all of the output. Call it while errno holds the cause. */
void print_why_output_is_lost(void);
/* Whether a short line could be written now, without a wait. */
bool can_print_at_once(int fd);

/* Says once a second what is going on, if stderr is a terminal. Any thread may call it. */
void print_progress(const char *activity, double seconds);
void print_clear_progress(void);

/* Paths, which may name a file, a link, a device, a pipe or a stream: destination.c */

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
    struct stat old;
};

struct destination destination_find(const char *path);

/* Adds to a stream. Replaces a file whole, or else leaves it as it was; only a file that cannot be replaced,
 * such as a bind mount, is rewritten in place, and is left empty if that fails. */
bool destination_write(const struct destination *destination, const void *data, size_t size,
                       struct error *error);
/* Makes the directories that a new file lacks. */
void destination_make_directories(const struct destination *destination);
/* Removes an old file, or else empties it. */
void destination_discard(const struct destination *destination);
