/* The options: each one's variable, the commands that take it, and how its value is read. */
#pragma once

#include "request/option_values.h"

enum option_form {
    OPTION_FLAG,     /* It takes no value. */
    OPTION_VALUE,    /* --name VALUE or --name=VALUE */
    OPTION_SETTINGS, /* The same, and its variable holds several values that the option adds to. */
};

struct option_row {
    const char *name;
    const char *variable; /* may be NULL */
    unsigned verbs;       /* one bit for each enum verb */
    enum option_form form;
    bool (*read)(void *field, const char *value, struct error *error);
    size_t field; /* its offset in struct options */
};

typedef VEC(const struct option_row *) option_row_vec;

option_row_vec option_rows(void);
const struct option_row *option_named(const char *name);
bool option_applies(const struct option_row *row, enum verb verb);
bool option_read(const struct option_row *row, struct options *options, const char *value,
                 struct error *error);
