/* The packages that a Python job imports, read from its own code without running it.
 *
 * The job's own code is the script, the code of -c, or the package of -m or of a console script, and the
 * modules beside them that they import. Installed packages are not read: their Requires-Dist says what else
 * they may load. */
#pragma once

#include "stack/python/python.h"

/* From sure to unsure. */
enum import_certainty {
    IMPORT_CERTAIN,   /* It runs as the job starts, and nothing catches its failure. */
    IMPORT_DISTURBED, /* The same, but earlier code may have changed what it loads. */
    IMPORT_GUARDED,   /* It is in a function, a branch or a `try`. */
    IMPORT_REQUIRED,  /* The job does not name it, but a package that the job imports requires it. */
};

struct job_import {
    const char *package; /* the top-level name: torchvision */
    const char *path;    /* its directory or file; NULL if it is not on sys.path */
    string_vec modules;  /* the dotted names that the job gives, at this certainty: torchvision.models */
    enum import_certainty certainty;
    const char *place; /* FILE:LINE of the import, or of the one that requires it */
    const char *doubt; /* why it is not certain, as a clause */
    bool is_jobs_own;  /* such as vllm for `vllm serve`, or a compiled module beside the script */
};

/* An import statement of another package, as a rehearsal repeats it. */
struct certain_import {
    const char *module;
    string_vec names; /* what `from MODULE import` asks for */
    const char *place;
};

struct job_imports {
    bool was_read;          /* If not, nothing is known of what the job imports. */
    const char *why_unread; /* set unless it was read */
    bool is_complete; /* No code of the job's was left unread, and it imports nothing by a computed name. */

    /* Each package once, and none of the standard library's. The certain and the disturbed ones come first,
     * in the job's order; then the guarded ones; then the required ones, the nearest first. */
    VEC(struct job_import) packages;
    VEC(struct certain_import) statements;
};

struct job_imports job_imports_read(struct image *image, const struct python *python,
                                    const struct command *command);
/* NULL if nothing shows that the job loads PACKAGE. */
const struct job_import *job_imports_find(const struct job_imports *imports, const char *package);
