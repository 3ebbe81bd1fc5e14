#include "stack/loader/linking.h"

#include "stack/elf/elf_symbols.h"

#include <ctype.h>
#include <sys/param.h>

void linking_check_versions(struct process *process, size_t first)
{
    for (size_t i = first; i < process->objects.count; i++) {
        const struct object *object = process->objects.items[i];
        vec_each (version, &object->elf->versions) {
            const struct object *provider = version->file ? process_loaded(process, version->file) : NULL;
            /* Of a provider with no versions at all, the loader only warns. */
            if (provider && !version->weak && provider->elf->defines_versions &&
                !elf_defines_version(provider->elf, version->name))
                vec_push(&process->problems, (struct problem){.kind = PROBLEM_VERSION,
                                                              .requester = object,
                                                              .name = version->name,
                                                              .file = provider->file});
        }
    }
}

static bool symbol_comes_from_driver(const char *name)
{
    return (text_starts_with(name, "cu") && isupper((unsigned char)name[2])) ||
           text_starts_with(name, "cudbg") || text_starts_with(name, "nvml");
}

/* Whether all that the absent libraries would give OBJECT can be told by name, so that the rest is judged. */
static bool awaited_symbols_are_known(const struct object *object)
{
    vec_each (name, &object->awaited)
        if (!text_is_one_of(*name, "libcuda.so.1 libcuda.so libnvidia-ml.so.1"))
            return false;
    return true;
}

static const struct object *find_in(struct object *const *objects, size_t count, const struct object *except,
                                    const struct symbol_query *query)
{
    for (size_t i = 0; i < count; i++)
        if (objects[i] != except && elf_lookup(objects[i]->elf, query, NULL))
            return objects[i];
    return NULL;
}

/* Only existence matters, so the likeliest definers are asked first, whatever the loader's order. */
static import_vec unresolved_imports(const struct process *process, const struct object *object,
                                     const object_vec *group)
{
    import_vec imports = elf_imports(object->elf), unresolved = {0};
    const struct object *last = NULL;
    vec_each (import, &imports) {
        const struct symbol_query *query = &import->query;
        if (last && elf_lookup(last->elf, query, NULL))
            continue;
        const struct object *definer =
            find_in(object->dependencies.items, object->dependencies.count, object, query);
        if (!definer)
            definer = find_in(process->global_scope.items, process->global_scope.count, object, query);
        if (!definer)
            definer = find_in(group->items, group->count, object, query);
        if (definer)
            last = definer;
        else
            vec_push(&unresolved, *import);
    }
    return unresolved;
}

/* The library that should have defined the symbol, going by its version or by the start of its name. */
static struct candidate likely_provider(const struct process *process, const struct object *object,
                                        const struct symbol_query *query)
{
    vec_each (version, &object->elf->versions)
        if (version->file && text_equal(version->name, query->version) &&
            process_loaded(process, version->file))
            return process_loaded(process, version->file)->file;
    const char *name = query->name + strspn(query->name, "_");
    vec_each (dependency, &object->dependencies) {
        const char *stem = text_until(text_after((*dependency)->name, "lib"), ".");
        if (symbol_comes_from_driver(name) ? text_equal(stem, *name == 'c' ? "cuda" : "nvidia-ml")
                                           : stem && strlen(stem) > 3 && text_starts_with(name, stem))
            return (*dependency)->file;
    }
    return (struct candidate){0};
}

static void report_unresolved(struct process *process, const struct object *object,
                              const import_vec *unresolved, bool lazy)
{
    uint32_t count = 0;
    vec_each (import, unresolved)
        count = MAX(count, import->index + 1);
    const enum elf_binding *bindings = elf_bindings(object->elf, count);
    bool *seen = arena_alloc(count);
    struct problem at_load = {.kind = PROBLEM_SYMBOL, .requester = object}, at_call = at_load;
    at_call.at_first_call = true;
    vec_each (import, unresolved) {
        if (bindings[import->index] == BOUND_NEVER || seen[import->index])
            continue;
        seen[import->index] = true;
        bool deferred = lazy && !object->elf->binds_now && bindings[import->index] == BOUND_AT_CALL;
        struct problem *problem = deferred ? &at_call : &at_load;
        if (!problem->symbols.count) {
            problem->name = import->query.name;
            problem->file = likely_provider(process, object, &import->query);
        }
        vec_push(&problem->symbols, import->query.name);
    }
    if (at_load.symbols.count || at_call.symbols.count)
        vec_push(&process->problems, at_load.symbols.count ? at_load : at_call);
}

void linking_check_symbols(struct process *process, size_t first, const object_vec *group, bool lazy)
{
    bool awaits_driver = false;
    vec_each (object, &process->objects)
        awaits_driver |= (*object)->awaited.count > 0;
    for (size_t i = first; i < process->objects.count; i++) {
        const struct object *object = process->objects.items[i];
        if (!awaited_symbols_are_known(object))
            continue;
        import_vec unresolved = unresolved_imports(process, object, group), kept = {0};
        vec_each (import, &unresolved)
            if (!awaits_driver || !symbol_comes_from_driver(import->query.name))
                vec_push(&kept, *import);
        if (kept.count)
            report_unresolved(process, object, &kept, lazy);
    }
}
