#include "image/loader/process.h"

#include "base/path.h"

#include <assert.h>

/* A map entry outlives a rewind, so an object counts only while it still holds its place. */
static struct object *if_loaded(const struct process *process, struct object *object)
{
    if (object && object->index < process->objects.count && process->objects.items[object->index] == object)
        return object;
    return NULL;
}

struct object *process_loaded(const struct process *process, const char *name)
{
    return if_loaded(process, map_get(&process->by_name, name));
}

struct object *process_loaded_file(const struct process *process, const struct binary *binary)
{
    return if_loaded(process, map_get(&process->by_identity, binary->identity));
}

void process_add_name(struct process *process, const char *name, struct object *object)
{
    if (name && !process_loaded(process, name))
        map_put(&process->by_name, name, object);
}

struct object *process_add_object(struct process *process, struct object description)
{
    struct object *object = arena_copy(&description, sizeof description);

    object->elf = object->file.binary->elf;
    object->origin = text_or(object->origin, path_directory(object->file.path));
    object->search_path = arena_new(struct search_path);
    object->index = process->objects.count;
    vec_push(&process->objects, object);

    map_put(&process->by_identity, object->file.binary->identity, object);
    process_add_name(process, object->name, object);
    process_add_name(process, object->elf->soname, object);
    return object;
}

static void add_unseen(object_vec *group, const object_vec *objects, bool *seen)
{
    vec_each (object, objects) {
        if (!seen[(*object)->index])
            vec_push(group, *object);
        seen[(*object)->index] = true;
    }
}

object_vec process_group_of(const struct process *process, const object_vec *roots)
{
    object_vec group = {0};
    bool *seen = arena_alloc(process->objects.count * sizeof *seen);

    vec_each (root, roots)
        assert(if_loaded(process, *root));

    add_unseen(&group, roots, seen);
    for (size_t i = 0; i < group.count; i++)
        add_unseen(&group, &group.items[i]->dependencies, seen);
    return group;
}

struct checkpoint process_checkpoint(const struct process *process)
{
    return (struct checkpoint){
        .objects = process->objects.count,
        .global_scope = process->global_scope.count,
        .opened = process->opened.count,
        .problems = process->problems.count,
    };
}

void process_rewind(struct process *process, struct checkpoint checkpoint)
{
    assert(checkpoint.objects <= process->objects.count);
    assert(checkpoint.problems <= process->problems.count);

    process->objects.count = checkpoint.objects;
    process->global_scope.count = checkpoint.global_scope;
    process->opened.count = checkpoint.opened;
    process->problems.count = checkpoint.problems;
}

object_vec process_opened_since(const struct process *process, struct checkpoint checkpoint)
{
    object_vec roots = {0};
    for (size_t i = checkpoint.opened; i < process->opened.count; i++)
        vec_push(&roots, process->opened.items[i]);

    object_vec group = process_group_of(process, &roots);
    bool *is_member = arena_alloc(process->objects.count * sizeof *is_member);
    vec_each (object, &group)
        is_member[(*object)->index] = true;

    object_vec ordered = {0};
    vec_each (object, &process->objects)
        if (is_member[(*object)->index] || (*object)->index >= checkpoint.objects)
            vec_push(&ordered, *object);
    return ordered;
}

const struct problem *process_failure_since(const struct process *process, struct checkpoint checkpoint)
{
    for (size_t i = checkpoint.problems; i < process->problems.count; i++)
        if (!process->problems.items[i].at_first_call)
            return &process->problems.items[i];
    return NULL;
}

const char *object_soname(const struct object *object)
{
    return text_or(object->elf->soname, path_name(object->file.path));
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

bool objects_await_host(const object_vec *objects)
{
    vec_each (object, objects)
        if ((*object)->awaited.count)
            return true;
    return false;
}
