/* The loader model: what glibc's loader would do in one process, worked out without running anything.
 * It takes the environment as an argument, so that a fix can be tried. docs/internals/loader.md has the
 * rules. */
#pragma once

#include "base/doubt.h"
#include "base/environment.h"
#include "image/loader/image.h"
#include "known/libraries.h"

/* How a file was found. From ROUTE_RPATH on, this is the order of the loader's search. */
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

typedef VEC(struct object *) object_vec;

/* A file that is loaded. */
struct object {
    struct candidate file;
    const struct elf *elf;
    const char *name;               /* what was asked for */
    const char *origin;             /* $ORIGIN */
    const struct object *requester; /* who asked */
    const struct object *parent;    /* whose RPATH it inherits; a dlopen leaves none */
    object_vec dependencies;
    struct search_path *search_path; /* its own RPATH or RUNPATH */
    size_t index;                    /* in the process's objects */
    size_t global_index;             /* in the global scope, if it is there */
    string_vec awaited;              /* the libraries that it needs, and that the host has yet to supply */
    bool is_optional;                /* The job may never ask for it. */
    bool was_only_tried;             /* The job asks for it, and goes on if it fails to load. */
};

enum problem_kind { PROBLEM_MISSING, PROBLEM_INVALID, PROBLEM_VERSION, PROBLEM_SYMBOL };

struct problem {
    enum problem_kind kind;
    const struct object *requester; /* NULL for a module that was named directly */
    const char *name;               /* the library, the symbol version, or the first symbol */
    const char *module;             /* the name that was opened; NULL for what the program links */
    struct candidate file;          /* INVALID, VERSION: the file at fault. SYMBOL: the likely one, if any */
    doubt_vec doubts;               /* that the job ever asks for this */
    bool survives_import;           /* A Python import succeeds in spite of it. */

    /* PROBLEM_INVALID */
    const char *why;
    bool needs_executable_stack;

    /* PROBLEM_SYMBOL */
    string_vec symbols;
    bool at_first_call; /* It is bound lazily, so the load succeeds. */

    /* PROBLEM_MISSING. The last two are filled in once the workload is known. */
    string_vec searched;
    string_vec other_majors;
    string_vec off_path;
};

typedef VEC(struct problem) problem_vec;

/* A state of the process, to which it can return. */
struct checkpoint {
    size_t objects;
    size_t global_scope;
    size_t opened;
    size_t problems;
};

struct process {
    struct image *image;
    const struct glibc *glibc;
    struct object *program;

    object_vec objects; /* in the order of loading */
    object_vec global_scope;
    object_vec opened; /* what each dlopen returned, whether it was loaded already or not */
    problem_vec problems;
    struct checkpoint started; /* when the program and all that it links had loaded */

    struct map by_name;
    struct map by_identity;
    struct map expanded_directories;
    struct search_path wheel_path; /* where the Python code of the package being loaded may look */
    struct search_path library_path;
    struct search_path default_path;

    bool binds_now;
    bool refuses_executable_stacks;
    bool skips_symbols; /* for trials that only ask which files load */
};

/* Loading (process.c). */

/* Loads PROGRAM and what it needs. With no PROGRAM, it models one that needs libc alone. */
struct process *process_start(struct image *image, const struct environment *environment, const char *program,
                              struct error *error);

enum open_flags {
    OPEN_NOW = 0,
    OPEN_GLOBAL = 1 << 0,
    OPEN_LAZY = 1 << 1,
    OPEN_OR_UNDO = 1 << 2, /* A failure leaves no trace and gives NULL, as it does in the loader. */
};

/* dlopen(NAME) called from CALLER. Unless told to undo, a failure stays in place to be reported. */
struct object *process_open(struct process *process, const struct object *caller, const char *name,
                            unsigned flags);
/* For a file without which its opener goes on. A failure leaves no trace, and gives NULL. */
struct object *process_try(struct process *process, const struct object *caller, const char *name,
                           unsigned flags);
/* For a file that the job may never ask for. WHY is kept with its problems. */
void process_open_optional(struct process *process, const struct object *caller, const char *name,
                           const char *why);

/* Where the loader looks for a name (search.c). A NULL requester is the program. */

typedef VEC(struct candidate) candidate_vec;

/* The file at which the search ends, which may not be one that loads. If there is none, it has no binary. */
struct candidate search_first(struct process *process, const struct object *requester, const char *name);
/* Whether NAME is loaded already, or a search would end at some file. */
bool search_finds(struct process *process, const struct object *requester, const char *name);
/* The soname of the newest major of libSTEM that a dlopen from CALLER would find, or NULL. */
const char *search_newest_soname(struct process *process, const struct object *caller, const char *stem);
/* Every file that the search would come upon if it went on. */
candidate_vec search_all(struct process *process, const struct object *requester, const char *name);
/* The places that the search tries, a line for each source. */
string_vec search_places(struct process *process, const struct object *requester, const char *name);
/* The entries of a search path, with $ORIGIN, $LIB and $PLATFORM replaced. */
string_vec search_expand(const struct process *process, const struct object *owner, const char *list,
                         const char *separators);

/* Checks the versions and symbols of the objects that were mapped since START, and adds their problems. The
 * scope is the global one plus GROUP (linking.c). */
void link_new_objects(struct process *process, struct checkpoint start, const object_vec *group,
                      unsigned flags);

/* What is loaded (objects.c). */

/* Appends a copy of DESCRIPTION to the process. */
struct object *process_add_object(struct process *process, struct object description);
/* Lets OBJECT be found under NAME too, unless another has that name. */
void process_add_name(struct process *process, const char *name, struct object *object);

struct object *process_loaded(const struct process *process, const char *name);
struct object *process_loaded_file(const struct process *process, const struct binary *binary);
/* ROOTS and all that they need, breadth first. */
object_vec process_group_of(const struct process *process, const object_vec *roots);

struct checkpoint process_checkpoint(const struct process *process);
void process_rewind(struct process *process, struct checkpoint checkpoint);
/* All that the dlopens since CHECKPOINT gave or needed, even if it was loaded before, in load order. */
object_vec process_opened_since(const struct process *process, struct checkpoint checkpoint);
/* The first problem since CHECKPOINT that makes a load fail, or NULL. */
const struct problem *process_failure_since(const struct process *process, struct checkpoint checkpoint);

/* The soname, or failing that the file's name. */
const char *object_soname(const struct object *object);
const char *candidate_route_text(const struct candidate *candidate);
/* Whether one of OBJECTS needs a library that the host has yet to supply. */
bool objects_await_host(const object_vec *objects);
