/* A program's start and a dlopen take the same steps. For dlopen("_C.so"), which needs libtorch.so:
 *
 *     map      search for _C.so, then for what it needs, breadth first, unless that name is loaded
 *     link     check the versions, and then the symbols, of the files that are new
 *     publish  with OPEN_GLOBAL, add them to the scope in which later loads look for symbols
 *
 * Where the loader would give up, the model records a problem and goes on, so that one run shows them all. */
#include "image/loader/process.h"

#include "base/path.h"

enum { MAX_OBJECTS = 5000 };

/* Returns whether the loader would refuse the file that PROBLEM's search found, and says why there. */
static bool is_refused(const struct process *process, struct problem *problem)
{
    const struct elf *elf = problem->file.binary->elf;

    if (elf->state == ELF_INVALID) {
        problem->why = elf->why_invalid;
    } else if (elf->is_program) {
        problem->why = "it is a program, not a library";
    } else if (process->refuses_executable_stacks && elf->needs_executable_stack) {
        problem->why = "it asks for an executable stack, which glibc 2.41 and later no longer grant";
        problem->needs_executable_stack = true;
    }
    return problem->why != NULL;
}

/* Always NULL, so that a caller can return it. */
static struct object *fail_to_map(struct process *process, struct problem problem)
{
    /* The driver has rules of its own, and is rightly absent while an image is built. */
    if (!library_comes_from_host(problem.name))
        vec_push(&process->problems, problem);
    return NULL;
}

/* Maps one file, without what it needs. */
static struct object *map_file(struct process *process, const struct object *requester, const char *name)
{
    struct object *object = process_loaded(process, name);
    if (object)
        return object;

    struct problem problem = {
        .requester = requester, .name = name, .file = search_first(process, requester, name)};
    if (!problem.file.binary) {
        problem.kind = PROBLEM_MISSING;
        problem.searched = search_places(process, requester, name);
        return fail_to_map(process, problem);
    }

    object = process_loaded_file(process, problem.file.binary);
    if (object) {
        process_add_name(process, name, object);
        return object;
    }

    if (is_refused(process, &problem)) {
        problem.kind = PROBLEM_INVALID;
        return fail_to_map(process, problem);
    }
    return process_add_object(process,
                              (struct object){.file = problem.file, .name = name, .requester = requester});
}

static void map_dependency(struct process *process, struct object *object, const char *name)
{
    size_t known_objects = process->objects.count;
    struct object *dependency = map_file(process, object, name);

    if (!dependency) {
        if (library_comes_from_host(name))
            vec_push(&object->awaited, name);
        return;
    }

    if (dependency->index == known_objects)
        dependency->parent = object;
    vec_push(&object->dependencies, dependency);
}

/* Breadth first, over every object from FIRST on. */
static void map_dependencies(struct process *process, size_t first)
{
    for (size_t i = first; i < process->objects.count; i++) {
        struct object *object = process->objects.items[i];

        vec_each (name, &object->elf->needed) {
            if (process->objects.count >= MAX_OBJECTS) {
                image_give_up(process->image,
                              text_format("the job loads more than %d libraries", MAX_OBJECTS));
                return;
            }
            map_dependency(process, object, *name);
        }
    }
}

static void make_global(struct process *process, const object_vec *objects)
{
    object_vec *scope = &process->global_scope;

    vec_each (each, objects) {
        struct object *object = *each;
        if (object->global_index < scope->count && scope->items[object->global_index] == object)
            continue;

        object->global_index = scope->count;
        vec_push(scope, object);
    }
}

struct object *process_open(struct process *process, const struct object *caller, const char *name,
                            unsigned flags)
{
    struct checkpoint start = process_checkpoint(process);
    struct object *object = map_file(process, caller, name);

    if (object) {
        map_dependencies(process, start.objects);

        object_vec group = process_group_of(process, &(object_vec){.items = &object, .count = 1});
        link_new_objects(process, start, &group, flags);
        if (flags & OPEN_GLOBAL)
            make_global(process, &group);
        vec_push(&process->opened, object);
    }

    if ((flags & OPEN_OR_UNDO) && process_failure_since(process, start)) {
        process_rewind(process, start);
        return NULL;
    }

    for (size_t i = start.problems; i < process->problems.count; i++)
        process->problems.items[i].module = name;
    return object;
}

struct object *process_try(struct process *process, const struct object *caller, const char *name,
                           unsigned flags)
{
    size_t first = process->objects.count;
    struct object *object = process_open(process, caller, name, flags | OPEN_OR_UNDO);

    for (size_t i = first; i < process->objects.count; i++)
        process->objects.items[i]->was_only_tried = true;
    return object;
}

void process_open_optional(struct process *process, const struct object *caller, const char *name,
                           const char *why)
{
    struct checkpoint start = process_checkpoint(process);

    (void)process_open(process, caller, name, OPEN_NOW);
    for (size_t i = start.problems; i < process->problems.count; i++)
        doubt_add(&process->problems.items[i].doubts, DOUBT_OF_USE, NULL, why);
    for (size_t i = start.objects; i < process->objects.count; i++)
        process->objects.items[i]->is_optional = true;
}

static void map_preloads(struct process *process, const char *list)
{
    string_vec names = text_words(list, " :\t\n");

    vec_each (name, &names) {
        struct checkpoint start = process_checkpoint(process);
        struct object *object = map_file(process, process->program, *name);

        if (object && object->index == start.objects)
            object->file.route = ROUTE_PRELOAD;

        /* The loader only warns of a preload that fails. */
        process->problems.count = start.problems;
    }
}

/* The last setting in GLIBC_TUNABLES counts. The value 2 makes the stack executable from the start. */
static bool tunables_ask_for_executable_stack(const struct environment *environment)
{
    string_vec settings = text_words(environment_value(environment, "GLIBC_TUNABLES"), ":");
    bool is_asked_for = false;

    vec_each (setting, &settings)
        if (text_starts_with(*setting, "glibc.rtld.execstack="))
            is_asked_for = text_ends_with(*setting, "=2");
    return is_asked_for;
}

/* The stack is settled once the program and all that it links are loaded. */
static bool starts_with_executable_stack(const struct process *process, const struct environment *environment)
{
    vec_each (object, &process->objects)
        if ((*object)->elf->needs_executable_stack)
            return true;
    return tunables_ask_for_executable_stack(environment);
}

static bool describe_program(struct image *image, const char *path, struct object *program,
                             struct error *error)
{
    struct binary *binary = image_binary(image, path);
    const char *real_path = file_real_path(&image->root, path);
    if (!binary || !real_path || binary->elf->state != ELF_USABLE)
        return error_set(error, "%s is not a 64-bit ELF program", path);

    program->file.binary = binary;
    program->file.path = path;
    program->origin = path_directory(real_path);
    return true;
}

struct process *process_start(struct image *image, const struct environment *environment, const char *program,
                              struct error *error)
{
    static const struct elf plain_elf = {.is_program = true};
    static struct binary plain_program = {.elf = &plain_elf, .identity = ""};

    struct object description = {
        .file = {.binary = &plain_program, .path = "", .route = ROUTE_PROGRAM}, .name = "", .origin = "/"};
    if (program && !describe_program(image, program, &description, error))
        return NULL;

    const struct glibc *glibc = glibc_find(image, description.file.binary->elf->interpreter, error);
    if (!glibc)
        return NULL;

    struct process *process = arena_new(struct process);
    process->image = image;
    process->glibc = glibc;
    process->binds_now = environment_value(environment, "LD_BIND_NOW") != NULL;
    process->program = process_add_object(process, description);

    struct candidate loader = {.binary = glibc->binary, .path = glibc->path, .route = ROUTE_PATH};
    (void)process_add_object(process, (struct object){.file = loader, .name = glibc->path});

    const char *library_path = environment_value(environment, "LD_LIBRARY_PATH");
    process->library_path.entries = search_expand(process, process->program, library_path, ":;");
    process->default_path.entries = glibc->default_directories;

    map_preloads(process, environment_value(environment, "LD_PRELOAD"));
    map_preloads(process, file_text(&image->root, "/etc/ld.so.preload"));
    if (!program)
        map_preloads(process, "libc.so.6");

    map_dependencies(process, 0);
    make_global(process, &process->objects);
    link_new_objects(process, (struct checkpoint){0}, &(object_vec){0}, OPEN_LAZY);

    process->started = process_checkpoint(process);
    process->refuses_executable_stacks =
        glibc->settles_stack_at_start && !starts_with_executable_stack(process, environment);
    return process;
}
