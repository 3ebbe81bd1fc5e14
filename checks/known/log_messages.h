/* The messages in a failed job's log that point to a cause, for `cudagate explain --log`. */
#pragma once

#include <stddef.h>

/* From the most telling to the least. */
enum log_rank {
    LOG_VERDICT,  /* the gate's own, in `warn` mode */
    LOG_EXACT,    /* It names a cause, and healthy jobs do not print it. */
    LOG_GENERAL,  /* Any fault of a kind prints it. In a warning it does not count. */
    LOG_SYMPTOM,  /* It may only follow from an error of a higher rank. */
    LOG_AFTERMATH /* It usually does. */
};

struct log_message {
    enum log_rank rank;
    const char *phrase;      /* in lower case */
    const char *pattern;     /* what the line, in lower case, must also match; or NULL */
    const char *causes;      /* ids of findings or of log_causes, the most likely first */
    const char *how_to_tell; /* for several causes; otherwise NULL */
    const char *source;      /* what prints it, or a public report that shows it */
};

/* Of the rows that match a line, only the first counts. */
extern const struct log_message log_messages[];
extern const size_t log_message_count;

/* Healthy jobs print the lines that match this, whatever else they hold. */
extern const char log_harmless_pattern[];

/* A cause that has no finding, since no check at a job's start can see it. */
struct log_cause {
    const char *id;
    const char *cause;
    const char *confirm;
    const char *remedy;
};

const struct log_cause *log_cause_find(const char *id);
