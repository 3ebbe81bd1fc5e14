/* The manifest's keys, and what each one's value means. */
#pragma once

#include "verdict/spec.h"

struct assignment {
    struct spec *spec;
    const struct manifest_key *key;
    const char *path, *text, *place;
};

struct manifest_key {
    const char *path;
    /* Called for the value, or for each item of a list. NULL for the list of targets. */
    bool (*read)(const struct assignment *assignment, struct error *error);
    size_t field;
    bool is_list;
};

const struct manifest_key *manifest_key_find(const char *path);
/* The names directly under a section; "" is the top. */
string_vec manifest_keys_under(const char *section);
/* The full path of a key with this name in another section, or NULL. */
const char *manifest_key_elsewhere(const char *name);
void manifest_key_clear(struct spec *spec, const struct manifest_key *list);
