/* A Python interpreter's sys.path and packages, worked out from its files without starting it. */
#pragma once

#include "base/version.h"
#include "stack/command/command.h"

struct distribution {
    const char *name; /* lower case, with underscores */
    const char *version, *site, *directory;
};

struct python {
    const char *path, *reason;
    struct version version;
    const char *prefix;
    string_vec search_path;
    struct map editable; /* import name to directory */
    VEC(struct distribution) distributions;
};

struct python *python_describe(struct image *image, const struct command *command, const char *path,
                               const char *reason, struct error *error);

/* The directory of a package, the file of a module, or NULL. */
const char *python_find_import(struct image *image, const struct python *python, const char *name);
/* The first match of PATTERN in any directory of sys.path. */
const char *python_find_file(struct image *image, const struct python *python, const char *pattern);
/* The first distribution whose name matches PATTERN. */
const struct distribution *python_find_distribution(const struct python *python, const char *pattern);
