/* The loader model: what glibc's loader would do in one process, worked out without running anything.
 * It takes the environment as an argument, so that a fix can be tried. docs/loader.md has the rules. */
#pragma once

#include "base/environment.h"
#include "stack/loader/glibc.h"

enum route {
    ROUTE_PROGRAM,
    ROUTE_PATH,
    ROUTE_PRELOAD,
    ROUTE_RPATH,
    ROUTE_WHEEL,
    ROUTE_LIBRARY_PATH,
    ROUTE_RUNPATH,
    ROUTE_CACHE,
    ROUTE_DEFAULT,
};

/* An RPATH, a RUNPATH, LD_LIBRARY_PATH or the default directories. */
struct search_path {
    string_vec entries;
    size_t searches;
    struct map *directories_by_name; /* for a long path that is searched often */
};

/* A file that a search came upon. */
struct candidate {
    struct binary *binary;
    const char *path;
    enum route route;
    const struct object *route_owner; /* whose RPATH or RUNPATH it was */
};

/* A file that is loaded. */
struct object {
    struct candidate file;
    const struct elf *elf;
    const char *name;               /* what was asked for */
    const char *origin;             /* $ORIGIN */
    const struct object *requester; /* who asked */
    const struct object *parent;    /* whose RPATH it inherits; a dlopen leaves none */
    VEC(struct object *) dependencies;
    struct search_path *search_path; /* its own RPATH or RUNPATH, filled on first use */
    size_t index;
    size_t global_index;
    string_vec awaited;  /* the libraries that it needs, and that the host has yet to supply */
    bool is_optional;    /* The job runs without it. */
    bool was_only_tried; /* Its opener goes on if it fails to load. */
};

typedef VEC(struct object *) object_vec;

enum problem_kind { PROBLEM_MISSING, PROBLEM_INVALID, PROBLEM_VERSION, PROBLEM_SYMBOL };

struct problem {
    enum problem_kind kind;
    const struct object *requester; /* NULL for a module that was named directly */
    const char *name;               /* the library, or the symbol version */
    const char *why;                /* INVALID */
    struct candidate file;          /* INVALID, VERSION: the file at fault. SYMBOL: the likely one, if any */
    string_vec searched;            /* MISSING */
    string_vec symbols;             /* SYMBOL */
    bool at_first_call;             /* SYMBOL: it is bound lazily, so the load succeeds */
    const char *why_optional;       /* set if the job may never ask for this */
    /* MISSING: filled in once the workload is known. */
    string_vec other_majors, off_path;
};

typedef VEC(struct problem) problem_vec;

struct process {
    struct image *image;
    const struct glibc *glibc;
    struct object *program;
    object_vec objects, global_scope;
    problem_vec problems;
    struct map by_name, by_identity, expanded_directories;
    struct search_path library_path, default_path;
    struct search_path preloaded_path; /* stands for the libraries that Python code may have opened by path */
    bool binds_now;
    bool skips_symbols; /* for trials that only ask which files load */
};

/* Loads PROGRAM and what it needs. With no PROGRAM, it models one that needs libc alone. */
struct process *process_start(struct image *image, const struct environment *environment, const char *program,
                              struct error *error);

enum open_flags {
    OPEN_GLOBAL = 1,
    OPEN_LAZY = 2,
    OPEN_OR_UNDO = 4, /* A failure leaves no trace and gives NULL, as it does in the loader. */
};

/* dlopen(NAME) called from CALLER. Unless told to undo, a failure stays in place to be reported. */
struct object *process_open(struct process *process, const struct object *caller, const char *name,
                            unsigned flags);
/* For a file that the job may never ask for. WHY is kept with its problems. */
void process_open_optional(struct process *process, const struct object *caller, const char *name,
                           const char *why);
/* Opens a file that the job needs, unless that fails. */
bool process_loads(struct process *process, const char *path);
struct object *process_loaded(const struct process *process, const char *name);

struct checkpoint {
    size_t objects, global_scope, problems;
};

struct checkpoint process_checkpoint(const struct process *process);
void process_rewind(struct process *process, struct checkpoint checkpoint);
/* The first problem since CHECKPOINT that makes a load fail, or NULL. */
const struct problem *process_failure_since(const struct process *process, struct checkpoint checkpoint);

const char *candidate_route_text(const struct candidate *candidate);
/* Whether the container runtime mounts this library from the host. */
bool library_comes_from_host(const char *name);
