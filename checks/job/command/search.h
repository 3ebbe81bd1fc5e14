/* Finds a program as execvp does, and says why the kernel would refuse to start it. */
#pragma once

#include "base/environment.h"
#include "image/loader/image.h"

struct exec_failure {
    int error; /* an errno, or 0 */
    const char *reason;
};

/* NULL if there is no such executable. */
const char *command_find(struct image *image, const struct environment *environment, const char *name);
struct exec_failure command_exec_failure(struct image *image, const struct environment *environment,
                                         const char *name);

/* The program that pyenv's shim at PATH would run in DIRECTORY, or else PATH itself. VERSION is
 * PYENV_VERSION, and may be NULL. */
const char *shim_target(const struct root *root, const char *directory, const char *version,
                        const char *path);
/* NAME in DIRECTORY or the nearest directory above it, or NULL. */
const char *find_upwards(const struct root *root, const char *directory, const char *name);

/* The interpreter on a file's #! line and its one argument. None if HEAD has no such line. */
string_vec interpreter_words(const char *head);
/* A program's name for a message. What follows a blank or `=` is left out, since it may be a secret. */
const char *command_name_shown(const char *name);
