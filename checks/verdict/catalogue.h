/* The catalogue of findings and exit codes. */
#pragma once

#include "verdict/catalogue_rows.h"

#include <stddef.h>

enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_IGNORED };

#define AS_FINDING_ID(name, id, exit_code, severity, cause, symptoms, remedy) F_##name,
enum finding_id { FINDINGS(AS_FINDING_ID) FINDING_COUNT };

struct catalogue_entry {
    const char *id;
    int exit_code;
    enum severity severity;
    const char *cause, *symptoms, *remedy;
};

extern const struct catalogue_entry catalogue[FINDING_COUNT];
const struct catalogue_entry *catalogue_find(const char *id);

struct exit_code_entry {
    int code;
    const char *meaning;
};

const struct exit_code_entry *exit_codes(size_t *count);
/* Who must act, in a few words. */
const char *exit_code_advice(int code);
