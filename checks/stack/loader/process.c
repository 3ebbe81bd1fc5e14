#include "stack/loader/process.h"

#include "base/path.h"
#include "stack/loader/linking.h"
#include "stack/loader/search.h"

enum { MAX_OBJECTS = 5000 };

/* A map entry outlives a rewind, so an object counts only while it still holds its place. */
static struct object *if_loaded(const struct process *process, struct object *object)
{
    return object && object->index < process->objects.count && process->objects.items[object->index] == object
               ? object
               : NULL;
}

struct object *process_loaded(const struct process *process, const char *name)
{
    return if_loaded(process, map_get(&process->by_name, name));
}

static void add_name(struct process *process, const char *name, struct object *object)
{
    if (name && !process_loaded(process, name))
        map_put(&process->by_name, name, object);
}

static struct object *add_object(struct process *process, struct object description)
{
    struct object *object = arena_copy(&description, sizeof description);
    object->elf = object->file.binary->elf;
    object->index = process->objects.count;
    if (!object->origin)
        object->origin = path_directory(object->file.path);
    vec_push(&process->objects, object);
    map_put(&process->by_identity, object->file.binary->identity, object);
    add_name(process, object->name, object);
    add_name(process, object->elf->soname, object);
    return object;
}

bool library_comes_from_host(const char *name)
{
    return text_is_one_of(name,
                          "libcuda.so.1 libcuda.so libnvcuvid.so.1 libnvoptix.so.1 libcudadebugger.so.1") ||
           text_starts_with(name, "libnvidia-");
}

static const char *why_unloadable(const struct elf *elf)
{
    return elf->state == ELF_INVALID ? elf->why_invalid
           : elf->is_program         ? "it is a program, not a library"
                                     : NULL;
}

/* Maps one file, without what it needs. */
static struct object *load(struct process *process, const struct object *requester, const char *name)
{
    struct object *object = process_loaded(process, name);
    if (object)
        return object;
    struct problem problem = {.requester = requester, .name = name};
    if (!search_first(process, requester, name, &problem.file)) {
        problem.kind = PROBLEM_MISSING;
        problem.searched = search_places(process, requester, name);
    } else if ((object = if_loaded(process, map_get(&process->by_identity, problem.file.binary->identity)))) {
        add_name(process, name, object);
        return object;
    } else if ((problem.why = why_unloadable(problem.file.binary->elf))) {
        problem.kind = PROBLEM_INVALID;
    } else {
        return add_object(process,
                          (struct object){.file = problem.file, .name = name, .requester = requester});
    }
    /* The driver has rules of its own, and is rightly absent while an image is built. */
    if (!library_comes_from_host(name))
        vec_push(&process->problems, problem);
    return NULL;
}

/* Breadth first, over every object from FIRST on. */
static void load_dependencies(struct process *process, size_t first)
{
    for (size_t i = first; i < process->objects.count; i++) {
        struct object *object = process->objects.items[i];
        vec_each (name, &object->elf->needed) {
            size_t count = process->objects.count;
            if (count >= MAX_OBJECTS) {
                process->image->unreadable = text_format("the job loads more than %d libraries", MAX_OBJECTS);
                return;
            }
            struct object *dependency = load(process, object, *name);
            if (dependency && dependency->index == count)
                dependency->parent = object;
            if (dependency)
                vec_push(&object->dependencies, dependency);
            else if (library_comes_from_host(*name))
                vec_push(&object->awaited, *name);
        }
    }
}

/* ROOT and all that it needs: the scope that a dlopen adds. */
static object_vec group_of(const struct process *process, struct object *root)
{
    object_vec group = {0};
    bool *seen = arena_alloc(process->objects.count);
    seen[root->index] = true;
    vec_push(&group, root);
    for (size_t i = 0; i < group.count; i++) {
        const struct object *member = group.items[i];
        vec_each (dependency, &member->dependencies) {
            if (!seen[(*dependency)->index])
                vec_push(&group, *dependency);
            seen[(*dependency)->index] = true;
        }
    }
    return group;
}

static void make_global(struct process *process, const object_vec *objects)
{
    object_vec *scope = &process->global_scope;
    vec_each (object, objects) {
        if ((*object)->global_index < scope->count && scope->items[(*object)->global_index] == *object)
            continue;
        (*object)->global_index = scope->count;
        vec_push(scope, *object);
    }
}

struct checkpoint process_checkpoint(const struct process *process)
{
    return (struct checkpoint){process->objects.count, process->global_scope.count, process->problems.count};
}

void process_rewind(struct process *process, struct checkpoint checkpoint)
{
    process->objects.count = checkpoint.objects;
    process->global_scope.count = checkpoint.global_scope;
    process->problems.count = checkpoint.problems;
}

const struct problem *process_failure_since(const struct process *process, struct checkpoint checkpoint)
{
    for (size_t i = checkpoint.problems; i < process->problems.count; i++)
        if (!process->problems.items[i].at_first_call)
            return &process->problems.items[i];
    return NULL;
}

/* Each stage runs only if the one before succeeded, so that one cause gives one problem. */
static void link_new_objects(struct process *process, struct checkpoint start, const object_vec *group,
                             bool lazy)
{
    if (!process_failure_since(process, start))
        linking_check_versions(process, start.objects);
    if (!process_failure_since(process, start) && !process->skips_symbols)
        linking_check_symbols(process, start.objects, group, lazy && !process->binds_now);
}

struct object *process_open(struct process *process, const struct object *caller, const char *name,
                            unsigned flags)
{
    struct checkpoint start = process_checkpoint(process);
    struct object *object = load(process, caller, name);
    if (object) {
        load_dependencies(process, start.objects);
        object_vec group = group_of(process, object);
        link_new_objects(process, start, &group, flags & OPEN_LAZY);
        if (flags & OPEN_GLOBAL)
            make_global(process, &group);
    }
    if ((flags & OPEN_OR_UNDO) && process_failure_since(process, start)) {
        process_rewind(process, start);
        return NULL;
    }
    for (size_t i = start.objects; i < process->objects.count; i++)
        process->objects.items[i]->was_only_tried = flags & OPEN_OR_UNDO;
    return object;
}

void process_open_optional(struct process *process, const struct object *caller, const char *name,
                           const char *why)
{
    struct checkpoint start = process_checkpoint(process);
    process_open(process, caller, name, 0);
    for (size_t i = start.problems; i < process->problems.count; i++)
        process->problems.items[i].why_optional = why;
    for (size_t i = start.objects; i < process->objects.count; i++)
        process->objects.items[i]->is_optional = true;
}

bool process_loads(struct process *process, const char *path)
{
    struct checkpoint start = process_checkpoint(process);
    process_open(process, NULL, path, 0);
    bool failed = process_failure_since(process, start);
    if (failed)
        process_rewind(process, start);
    return !failed;
}

static void load_preloads(struct process *process, const char *list)
{
    string_vec names = text_words(list, " :\t\n");
    vec_each (name, &names) {
        struct checkpoint start = process_checkpoint(process);
        struct object *object = load(process, process->program, *name);
        if (object && object->index == start.objects) {
            object->file.route = ROUTE_PRELOAD;
            object->parent = process->program;
        }
        process->problems.count = start.problems; /* The loader only warns of these. */
    }
}

static struct binary *empty_program(void)
{
    struct elf elf = {.is_program = true};
    return arena_copy(&(struct binary){.elf = arena_copy(&elf, sizeof elf), .identity = ""},
                      sizeof(struct binary));
}

struct process *process_start(struct image *image, const struct environment *environment, const char *program,
                              struct error *error)
{
    struct binary *binary = program ? image_binary(image, program) : empty_program();
    const char *real_path = program ? file_real_path(&image->root, program) : "/";
    if (!binary || !real_path || binary->elf->state != ELF_USABLE) {
        error->message = text_format("%s is not a 64-bit ELF program", program);
        return NULL;
    }
    struct process *process = arena_new(struct process);
    process->image = image;
    process->glibc = glibc_find(image, binary->elf->interpreter, error);
    if (!process->glibc)
        return NULL;
    process->binds_now = environment_value(environment, "LD_BIND_NOW");
    process->program =
        add_object(process, (struct object){.file = {binary, program ? program : "", ROUTE_PROGRAM, NULL},
                                            .name = "",
                                            .origin = path_directory(real_path)});
    add_object(process,
               (struct object){.file = {process->glibc->binary, process->glibc->path, ROUTE_PATH, NULL},
                               .name = process->glibc->path});
    process->default_path.entries = process->glibc->default_directories;
    process->library_path.entries =
        search_expand(process, process->program, environment_value(environment, "LD_LIBRARY_PATH"), ":;");

    load_preloads(process, environment_value(environment, "LD_PRELOAD"));
    load_preloads(process, file_text(&image->root, "/etc/ld.so.preload"));
    if (!program)
        load_preloads(process, "libc.so.6");
    load_dependencies(process, 0);
    make_global(process, &process->objects);
    link_new_objects(process, (struct checkpoint){0}, &(object_vec){0}, true);
    return process;
}

const char *candidate_route_text(const struct candidate *candidate)
{
    static const char *const names[] = {
        [ROUTE_PROGRAM] = "the program",
        [ROUTE_PATH] = "opened by path",
        [ROUTE_PRELOAD] = "LD_PRELOAD or ld.so.preload",
        [ROUTE_RPATH] = "RPATH",
        [ROUTE_WHEEL] = "a wheel that the package imports",
        [ROUTE_LIBRARY_PATH] = "LD_LIBRARY_PATH",
        [ROUTE_RUNPATH] = "RUNPATH",
        [ROUTE_CACHE] = "ld.so.cache",
        [ROUTE_DEFAULT] = "default directory",
    };
    if (!candidate->route_owner)
        return names[candidate->route];
    return text_format("%s of %s", names[candidate->route], path_name(candidate->route_owner->file.path));
}
