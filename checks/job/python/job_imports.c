#include "job/python/job_imports.h"

#include "base/trace.h"

enum { MAX_PACKAGES = 2048, MAX_STEPS = 2048, MAX_SETTINGS = 256 };

bool import_is_certain(const struct job_import *import)
{
    return import && !import->required_by && !import->guard.may_not_run && !import->guard.is_caught;
}

const struct job_import *job_imports_find(const struct job_imports *imports, const char *package)
{
    vec_each (import, &imports->packages)
        if (text_equal(import->package, package))
            return import;
    return NULL;
}

bool import_is_surer(const struct job_import *a, const struct job_import *b)
{
    if (!a || !b)
        return a != NULL;

    /* A job that tries a package as it starts knows later whether it may use it, as under `if HAVE_TORCH`. */
    bool was_tried = b->guard.is_caught && !b->guard.may_not_run && !b->required_by;
    if (was_tried && a->guard.may_not_run && !a->guard.is_fallback)
        return false;
    return guard_is_surer(a->guard, b->guard);
}

void job_imports_add_step(struct job_imports *imports, struct job_step step)
{
    job_step_vec *steps = step.guard.may_not_run ? &imports->later_steps : &imports->steps;
    const char *text = text_format("%d %s %s", (int)step.kind, step.name, text_join(&step.members, " "));

    if (steps->count == MAX_STEPS)
        strings_add_once(&imports->unread, "the job has more imports than cudagate lists");
    else if (guard_is_surest_yet(&imports->guards_by_step, text, step.guard))
        vec_push(steps, step);
}

void job_imports_add_setting(struct job_imports *imports, const struct event *setting, const char *place)
{
    struct environment *environment = &imports->environment;
    const char *name = setting->name;
    const char *old_value = environment_get(environment, name);
    if ((setting->is_default && old_value) || (setting->value && text_equal(setting->value, old_value)))
        return;

    /* The loader and Python have read their own variables by now, so those matter only to a process that the
     * job starts. Which of two values holds when the GPUs are first used cannot be told. */
    bool is_read_at_start = text_starts_with(name, "LD_") || text_starts_with(name, "PYTHON");
    if (!setting->value || setting->guard.may_not_run || is_read_at_start ||
        imports->settings.count == MAX_SETTINGS || strings_contain(&imports->settings, name)) {
        vec_push(&imports->computed_variables, (struct mention){.text = name, .place = place});
        return;
    }

    vec_push(&imports->settings, name);
    *environment = environment_with(environment, name, setting->value);
    job_imports_add_step(
        imports,
        (struct job_step){.kind = STEP_SETTING, .name = name, .value = setting->value, .place = place});
}

struct guard job_imports_add_package(struct job_imports *imports, struct job_import import)
{
    vec_each (entry, &imports->packages) {
        if (text_equal(entry->package, import.package)) {
            if (import_is_surer(&import, entry))
                *entry = import;
            return entry->guard;
        }
    }

    if (imports->packages.count < MAX_PACKAGES)
        vec_push(&imports->packages, import);
    else
        imports->is_complete = false;
    return import.guard;
}

/* A distribution that one of the job's imports brings with it. */
struct brought {
    const struct distribution *distribution;
    struct job_import cause;
};

typedef VEC(struct brought) brought_vec;

static void add_packages_of(struct job_imports *imports, const struct python *python, struct brought brought)
{
    vec_each (package, &brought.distribution->packages) {
        /* A namespace such as `nvidia` is shared by distributions that have nothing to do with each other. */
        struct module_location location = python_locate(python, *package);
        if (!location.path || location.is_namespace || text_equal(*package, "nvidia"))
            continue;

        brought.cause.package = *package;
        brought.cause.path = location.path;
        (void)job_imports_add_package(imports, brought.cause);
    }
}

static void follow_requirements(struct job_imports *imports, const struct python *python, struct brought by,
                                brought_vec *queue)
{
    by.cause.required_by = distribution_title(by.distribution);
    by.cause.is_jobs_own = false;

    vec_each (dependency, &by.distribution->dependencies) {
        const struct distribution *needed = distribution_named(&python->installed, dependency->name);
        map_put(&imports->mentioned, dependency->name, dependency);
        if (!needed)
            continue;

        vec_each (package, &needed->packages)
            map_put(&imports->mentioned, *package, dependency);
        if (dependency->is_active && !text_after(dependency->marker, "extra"))
            vec_push(queue, (struct brought){needed, by.cause});
    }
}

static void add_required(struct job_imports *imports, const struct python *python)
{
    brought_vec queue = {0};
    struct map guards = {0};

    vec_each (import, &imports->packages) {
        distribution_vec owners = distributions_of_package(&python->installed, import->package);
        vec_each (owner, &owners)
            vec_push(&queue, (struct brought){*owner, *import});
    }

    for (size_t i = 0; i < queue.count; i++) {
        struct brought next = queue.items[i];
        if (!guard_is_surest_yet(&guards, next.distribution->name, next.cause.guard))
            continue;

        if (next.cause.required_by)
            add_packages_of(imports, python, next);
        follow_requirements(imports, python, next, &queue);
    }
}

static void trace_imports(const struct job_imports *imports)
{
    vec_each (import, &imports->packages) {
        const char *how = "as the job starts";
        if (import->guard.is_caught)
            how = "in a try";
        else if (import->guard.may_not_run)
            how = "in a function or a branch";

        trace("imports: %s, at %s, %s", import->package, import->place, how);
    }
}

void job_imports_finish(struct job_imports *imports, const struct python *python)
{
    trace_imports(imports);
    add_required(imports, python);
    vec_append(&imports->steps, &imports->later_steps);

    if (imports->why_unread || imports->unread.count)
        imports->is_complete = false;
}
