/* The manifest's keys, and what each one's value means. */
#pragma once

#include "request/key_readers.h"

enum key_shape {
    KEY_SCALAR,
    KEY_LIST,    /* of scalars. It replaces the list that an earlier source gave. */
    KEY_TARGETS, /* a list of mappings */
};

struct manifest_key {
    const char *path;
    enum key_shape shape;
    key_reader *read;
    size_t field; /* its offset in struct spec */
};

const struct manifest_key *manifest_key_find(const char *path);
/* Whether PATH takes a mapping. "" is the top. */
bool manifest_is_section(const char *path);
/* The names directly under a section. */
string_vec manifest_keys_under(const char *section);
/* The full path of a key with this name in another section, or NULL. */
const char *manifest_key_elsewhere(const char *name);

/* Forgets what an earlier source gave for the key of a list. */
void manifest_list_reset(struct spec *spec, const struct manifest_key *key);
/* Notes that the list is given, even if it has no items. */
void manifest_list_begin(struct spec *spec, const struct manifest_key *key);
