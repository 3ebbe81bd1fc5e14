/* Once every file of a load is mapped, the loader checks the symbol versions that each needs, and then binds
 * its undefined symbols. torchvision's _C.so may need at::_ops::zeros::call, which another release of
 * libtorch_cpu.so spells differently. If that is bound at load, the dlopen fails. If it is bound lazily, the
 * first call does. */
#include "image/loader/process.h"

#include "base/parallel.h"

#include <sys/param.h>

typedef VEC(struct elf_import) import_vec;

static void check_version(struct process *process, const struct object *object,
                          const struct elf_version *version)
{
    if (!version->file || version->is_weak)
        return;

    /* Of a provider with no versions at all, the loader only warns. */
    const struct object *provider = process_loaded(process, version->file);
    if (!provider || !provider->elf->defines_versions || elf_defines_version(provider->elf, version->name))
        return;

    struct problem problem = {
        .kind = PROBLEM_VERSION,
        .requester = object,
        .name = version->name,
        .file = provider->file,
    };
    vec_push(&process->problems, problem);
}

/* Whether all that the absent libraries would give OBJECT can be told by name, so that the rest is judged. */
static bool awaited_symbols_are_known(const struct object *object)
{
    vec_each (name, &object->awaited)
        if (!text_is_one_of(*name, "libcuda.so.1 libcuda.so libnvidia-ml.so.1"))
            return false;
    return true;
}

static void remove_defined(const object_vec *scope, const struct object *except, struct import_batch *batch)
{
    for (size_t i = 0; i < scope->count && batch->count; i++)
        if (scope->items[i] != except)
            elf_remove_defined(scope->items[i]->elf, batch);
}

/* The lookups for the objects from FIRST on. */
struct lookups {
    const struct process *process;
    const object_vec *group;
    size_t first;
    bool driver_is_absent;
    import_vec *unresolved; /* for each of those objects */
};

/* Only existence matters, so the likeliest definers are asked first, whatever the loader's order. */
static void look_up_imports(void *context, size_t index)
{
    const struct lookups *lookups = context;
    const struct object *object = lookups->process->objects.items[lookups->first + index];
    struct import_batch batch;
    if (!awaited_symbols_are_known(object))
        return;

    for (uint64_t cursor = 0; elf_next_imports(object->elf, &cursor, &batch);) {
        remove_defined(&object->dependencies, object, &batch);
        remove_defined(&lookups->process->global_scope, object, &batch);
        remove_defined(lookups->group, object, &batch);

        for (size_t i = 0; i < batch.count; i++)
            if (!lookups->driver_is_absent || !driver_library_of_symbol(batch.items[i].query.name))
                vec_push(&lookups->unresolved[index], batch.items[i]);
    }
}

/* libcusparse defines cusparseCreate, and libcuda defines cuInit. */
static bool name_suggests_library(const char *symbol, const char *library)
{
    enum { SHORTEST_TELLING_STEM = 4 };
    const char *stem = text_until(text_after(library, "lib"), ".");
    const char *driver_library = driver_library_of_symbol(symbol);

    if (driver_library)
        return text_equal(stem, driver_library);
    return stem && strlen(stem) >= SHORTEST_TELLING_STEM && text_starts_with(symbol, stem);
}

/* The library that should have defined the symbol, going by its version or by the start of its name. */
static struct candidate likely_provider(const struct process *process, const struct object *object,
                                        const struct symbol_query *query)
{
    vec_each (version, &object->elf->versions) {
        if (!version->file || !text_equal(version->name, query->version))
            continue;

        const struct object *provider = process_loaded(process, version->file);
        if (provider)
            return provider->file;
    }

    const char *name = query->name + strspn(query->name, "_");
    vec_each (dependency, &object->dependencies)
        if (name_suggests_library(name, (*dependency)->name))
            return (*dependency)->file;
    return (struct candidate){0};
}

static void add_symbol(const struct process *process, struct problem *problem,
                       const struct symbol_query *query)
{
    if (!problem->symbols.count) {
        problem->name = query->name;
        problem->file = likely_provider(process, problem->requester, query);
    }
    vec_push(&problem->symbols, query->name);
}

/* One problem for each object: the symbols that stop its load, or else those that fail when called. */
static void report_unresolved(struct process *process, const struct object *object,
                              const import_vec *unresolved, unsigned flags)
{
    uint32_t count = 0;
    vec_each (import, unresolved)
        count = MAX(count, import->index + 1);

    const enum elf_binding *bindings = elf_bindings(object->elf, count);
    bool *seen = arena_alloc(count * sizeof *seen);
    bool calls_are_lazy = (flags & OPEN_LAZY) && !process->binds_now && !object->elf->binds_now;
    struct problem at_load = {.kind = PROBLEM_SYMBOL, .requester = object};
    struct problem at_call = {.kind = PROBLEM_SYMBOL, .requester = object, .at_first_call = true};

    vec_each (import, unresolved) {
        if (bindings[import->index] == BOUND_NEVER || seen[import->index])
            continue;
        seen[import->index] = true;

        if (calls_are_lazy && bindings[import->index] == BOUND_AT_CALL)
            add_symbol(process, &at_call, &import->query);
        else
            add_symbol(process, &at_load, &import->query);
    }

    if (at_load.symbols.count)
        vec_push(&process->problems, at_load);
    else if (at_call.symbols.count)
        vec_push(&process->problems, at_call);
}

static void check_symbols(struct process *process, size_t first, const object_vec *group, unsigned flags)
{
    size_t count = process->objects.count - first;
    struct lookups lookups = {
        .process = process,
        .group = group,
        .first = first,
        .driver_is_absent = objects_await_host(&process->objects),
        .unresolved = arena_alloc(count * sizeof *lookups.unresolved),
    };
    parallel_for(count, look_up_imports, &lookups);

    for (size_t i = 0; i < count; i++)
        if (lookups.unresolved[i].count)
            report_unresolved(process, process->objects.items[first + i], &lookups.unresolved[i], flags);
}

/* Each stage runs only if the one before succeeded, so that one cause gives one problem. */
void link_new_objects(struct process *process, struct checkpoint start, const object_vec *group,
                      unsigned flags)
{
    if (process_failure_since(process, start))
        return;

    for (size_t i = start.objects; i < process->objects.count; i++) {
        const struct object *object = process->objects.items[i];

        vec_each (version, &object->elf->versions)
            check_version(process, object, version);
    }

    if (!process_failure_since(process, start) && !process->skips_symbols)
        check_symbols(process, start.objects, group, flags);
}
