/* A Python interpreter's sys.path and packages, worked out from its files without starting it. */
#pragma once

#include "job/command/command.h"
#include "job/python/dependencies.h"

/* sys.path, as Python's start-up and its `site` module build it. */

enum path_role {
    PATH_FOR_THE_JOB, /* the script's directory, PYTHONPATH, or the sources of an editable install */
    PATH_FOR_THE_STANDARD_LIBRARY,
    PATH_FOR_PACKAGES,
};

struct sys_path_entry {
    const char *directory;
    enum path_role role;
    string_vec records; /* the names of its *.dist-info directories */
    string_vec eggs;    /* the same for *.egg-info, which conda and Debian still write */
};

typedef VEC(const struct sys_path_entry *) sys_path_entry_vec;

/* The modules anywhere under the script's directory. It is filled at its first use. */
struct folder_index {
    bool is_filled;
    struct map bases_by_name; /* a module's path without its suffix */
};

struct sys_path {
    sys_path_entry_vec entries;
    struct map entries_by_name; /* so that a lookup does not ask thousands of directories */
    struct map editable;        /* from an import name to its sources */
    const char *first_directory;
    struct folder_index *folder_index;
    const char *user_site;  /* under ~/.local, or NULL */
    mention_vec start_code; /* the lines of *.pth files that Python runs as it starts */
};

/* What pip's records say is installed: each distribution's version, packages and requirements. */

struct distribution {
    const char *name; /* lower case, with underscores */
    const char *version;
    const char *site;
    const char *directory; /* its *.dist-info */
    string_vec packages;   /* the top-level names that it lets a job import */
    string_vec libraries;  /* the absolute paths of its compiled files; only if it has variants */
    string_vec extras;     /* those that other installed distributions ask of it */
    VEC(struct dependency) dependencies;
};

typedef VEC(struct distribution *) distribution_vec;

struct distributions {
    distribution_vec all; /* in the order of sys.path */
    struct map by_name;
    struct map by_package;
    struct map eggs_by_name; /* Of these, only the name and the version are read. */
};

/* The one that Python would use, or NULL. */
const struct distribution *distribution_named(const struct distributions *installed, const char *name);
/* The same, if it meets a REQUIREMENT such as torch>=2.6. */
const struct distribution *distribution_meeting(const struct distributions *installed,
                                                const char *requirement);
/* Those that hold files of a top-level package. */
distribution_vec distributions_of_package(const struct distributions *installed, const char *package);
/* How those list the distribution NAME, under a condition that holds if there is one; or NULL. */
const struct dependency *package_dependency(const struct distributions *installed, const char *package,
                                            const char *name);
/* The absolute paths of the compiled files in its RECORD. */
string_vec distribution_compiled_files(struct image *image, const struct distribution *distribution);
/* PROJECT as a user spells it, whether pip installed it or conda or Debian did. */
const struct distribution *distribution_or_egg(const struct distributions *installed, const char *project);
/* The one that installed a library of NVIDIA's or of ONNX Runtime's, or NULL. */
const struct distribution *distribution_of_library(const struct distributions *installed, const char *path);

/* Whether ASKER's Requires-Dist names WANTED, under any condition. */
bool distribution_lists(const struct distribution *asker, const struct distribution *wanted);

/* nvidia-cudnn-cu12 for nvidia_cudnn_cu12. */
const char *distribution_title(const struct distribution *distribution);
/* This very release, as pip takes it: torch==2.6.0. */
const char *distribution_pin(const struct distribution *distribution);

/* The interpreter. */

struct python {
    struct image *image;
    const char *path;
    const char *reason; /* why this is the job's interpreter */
    struct version version;
    const char *module_tag; /* in the names of its compiled modules: cpython-311 */

    const char *prefix;
    const char *folder; /* python3.11 */
    const char *venv;   /* or NULL */
    bool hides_system_packages;

    struct python_code code; /* what the job's own process runs, behind any launcher */
    const char *flags;       /* the letters of the options that it gets, such as -I */

    struct sys_path sys_path;
    string_vec search_path; /* its directories, less the standard library's */
    struct distributions installed;
};

struct python *python_describe(const struct command *command, const char *path, const char *reason,
                               struct error *error);
/* The same interpreter and packages, where COMMAND starts it with other code. */
const struct python *python_running(const struct python *python, const struct command *command,
                                    struct python_code code);

/* The parts of a description. FIRST_DIRECTORY is the script's or the working one, and may be NULL. */
void python_build_path(struct python *python, const struct command *command, const char *first_directory);
void python_read_distributions(struct python *python);

struct module_location {
    const char *path;                   /* the directory of a package, the file of a module, or NULL */
    const struct sys_path_entry *entry; /* NULL for an editable install that maps the name to its sources */
    bool is_namespace;                  /* a directory with no __init__.py */
};

/* NAME may have dots. */
struct module_location python_locate(const struct python *python, const char *name);
/* The same for BASE, which is a module's path without its suffix. */
struct module_location python_module_at(const struct python *python, const char *base);
/* The path alone. */
const char *python_find_import(const struct python *python, const char *name);

/* The entries that hold a file or directory for the top-level NAME, in order. */
sys_path_entry_vec sys_path_entries_with(const struct sys_path *path, const char *name);
/* The matches of PATTERN, whose first component is a top-level name, in the directories of sys.path. */
string_vec python_glob(const struct python *python, const char *pattern);
/* The first of those, or NULL. */
const char *python_find_file(const struct python *python, const char *pattern);
/* The first distribution whose name matches PATTERN. */
const struct distribution *python_find_distribution(const struct python *python, const char *pattern);

/* A library that two distributions both wrote, or that one lists and that is gone. */
struct wheel_damage {
    const struct distribution *owner;
    const struct distribution *other_owner; /* NULL if the library is gone */
    const char *path;
};

typedef VEC(struct wheel_damage) wheel_damage_vec;

/* At most one for each distribution. An overlap comes before a loss, since its cure mends both. */
wheel_damage_vec wheels_find_damage(const struct python *python);

/* The first LIMIT bytes of a file, or NULL. They last only until the next call: a large environment has
 * megabytes of sources and records, and the arena would keep them all. SIZE gets the size of the whole file,
 * and may be NULL. */
char *passing_text(const struct root *root, const char *path, size_t limit, size_t *size);

/* Whose code a top-level module is (origins.c). */

enum origin {
    ORIGIN_STANDARD_LIBRARY,
    ORIGIN_INSTALLED,
    ORIGIN_JOB,
    ORIGIN_NOWHERE,
};

struct top_module {
    enum origin origin;
    struct module_location location;
};

struct top_module top_module_find(const struct python *python, const char *name);

/* The top-level names that belong to the job's own code. */
string_vec names_of_the_job(const struct python *python);

/* The top-level module NAME, nearest to the script first. Its path is NULL if there is none. Jobs add their
 * folder's directories to sys.path in ways that cannot be followed, so a module that lies anywhere in it is
 * taken to be within the job's reach. */
struct module_location job_folder_find(const struct python *python, const char *name);
