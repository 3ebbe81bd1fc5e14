/* What the checker has settled so far, kept where it outlives the checker. If that hangs or dies, the report
 * of its failure still obeys the manifest, and an error that stood still stands. */
#pragma once

#include "verdict/report.h"

enum { MAX_INTERIM_BYTES = 1 << 20 };

/* What would be left unanswered if no further check were done. */
enum expectations {
    EXPECTATIONS_UNKNOWN, /* The manifest has not been read. */
    EXPECTS_NOTHING,
    EXPECTS_SOMETHING,
    EXPECTS_A_TEST_TO_PASS,
};

/* It lies in shared memory, and so holds no pointer. */
struct interim {
    _Atomic enum expectations expectations;
    _Atomic size_t length; /* 0 while JSON is being written */
    char json[MAX_INTERIM_BYTES];
};

enum expectations expectations_of(const struct spec *spec);

/* Keeps the report's errors, and the part of its spec that says what to do with findings. */
void interim_save(struct interim *interim, const struct report *report);
/* These two do nothing if nothing was saved. */
void interim_load_policy(const struct interim *interim, struct spec *spec);
void interim_load_errors(const struct interim *interim, struct report *report);
