/* What COMMAND will really run: seen through env, #! lines, launchers, environment managers and shells. */
#pragma once

#include "base/environment.h"
#include "stack/command/confidence.h"
#include "stack/loader/image.h"

struct command {
    string_vec words;
    int exec_error; /* the errno that exec would give, or 0 */
    const char *why_not_executable;
    struct environment environment; /* as the real program will get it */
    const char *program;            /* an ELF program other than Python, or NULL */
    const char *python, *python_reason;
    string_vec python_arguments;
    const char *indirect_through; /* a shell or manager that may change the interpreter and the variables */
    enum confidence confidence;
    const char *doubt; /* why the reading is not certain */
    bool launches_several_gpus;
};

struct command command_resolve(struct image *image, const struct environment *environment, string_vec words);
/* As execvp searches. NULL if there is no such executable. */
const char *command_find(struct image *image, const struct environment *environment, const char *name);
