/* The steps from which a framework's file builds its import. */
#include "job/frameworks/frameworks.h"

#include "base/path.h"

#include <assert.h>

const char *import_file(const struct import *import, const char *pattern)
{
    return word_at(image_glob(import->image, import->workload->path, pattern), 0);
}

const char *import_file_text(const struct import *import, const char *pattern)
{
    const char *path = file_glob_first(&import->image->root, import->workload->path, pattern);
    return path ? file_text(&import->image->root, path) : NULL;
}

const char *assigned_text(const char *source, const char *name)
{
    const char *line = text_until(text_after(source, text_format("\n%s", name)), "\n");
    const char *value = text_after(line, "= ");

    if (!text_starts_with(value, "'") && !text_starts_with(value, "\""))
        return NULL;
    return text_until(value + 1, "'\"");
}

const struct elf *import_elf(const struct import *import, const char *pattern)
{
    const char *path = import_file(import, pattern);
    const struct binary *binary = path ? image_binary(import->image, path) : NULL;
    return binary ? binary->elf : NULL;
}

void import_read_record(struct import *import, const char *pattern)
{
    struct build *build = &import->workload->build;

    build->distribution = python_find_distribution(import->python, pattern);
    if (!build->distribution)
        return;

    build->release = build->distribution->version;
    vec_each (dependency, &build->distribution->dependencies)
        if (text_starts_with(dependency->name, "nvidia_"))
            strings_add_once(&build->requirements, dependency_text(dependency));
}

const char *import_find_in_wheels(const struct import *import, const char *folder, const char *pattern)
{
    const char *places[] = {
        text_format("nvidia/%s/lib", folder),
        text_format("nvidia/cu%u/lib", import->workload->build.cuda.part[0]),
        text_format("%s/lib", folder),
    };

    vec_each (site, &import->python->search_path) {
        array_each (place, places) {
            const char *directory = image_directory(import->image, path_join(*site, *place));
            const char *path = directory ? file_glob_first(&import->image->root, directory, pattern) : NULL;
            if (path)
                return path;
        }
    }
    return NULL;
}

const char *import_soname(const struct import *import, const char *library_name)
{
    const struct build *build = &import->workload->build;
    const struct nvidia_library *library = nvidia_library_named(library_name);
    assert(library);

    if (!text_equal(library->name, "cudnn"))
        return nvidia_library_soname(library, build->cuda.part[0]);
    if (!build->cudnn.count)
        return NULL;
    return text_format("libcudnn.so.%u", build->cudnn.part[0]);
}

struct version import_major_wanted(const struct elf *elf, const char *stem)
{
    const char *prefix = text_format("lib%s.so.", stem);

    vec_each (name, &elf->needed)
        if (text_starts_with(*name, prefix))
            return version_cut(soname_version(*name), 1);

    uint64_t at = 0;
    struct reader constants = elf_section(elf, ".rodata");
    if (!elf_scan(constants, &at, prefix, strlen(prefix)))
        return (struct version){0};
    return version_cut(version_of(reader_string(&constants, at)), 1);
}

bool import_may_come_with(const struct import *import, const char *name)
{
    const struct job_imports *job = import->job;

    if (!python_find_import(import->python, name))
        return false;
    if (!job->is_complete || !import->workload->import || job_imports_find(job, name))
        return true;

    /* An extra counts: transformers imports PyTorch wherever it finds it. */
    vec_each (other, &job->packages)
        if (!other->required_by && package_dependency(&import->python->installed, other->package, name))
            return true;
    return false;
}

bool import_comes_with(const struct import *import, const char *name)
{
    const struct job_import *found = job_imports_find(import->job, name);
    return found && found->path && !found->required_by;
}

bool import_has_failed(const struct import *import)
{
    return import->workload->why_unchecked || process_failure_since(import->process, import->start);
}

void import_open_module(struct import *import, const char *pattern, unsigned flags)
{
    if (import_has_failed(import))
        return;

    const char *path = import_file(import, pattern);
    if (path)
        (void)process_open(import->process, NULL, path, flags);
    else
        import->workload->why_unchecked = text_format("%s has no %s, so its layout is not one that is known",
                                                      import->workload->path, pattern);
}

void import_preload_wheels(struct import *import)
{
    string_vec names = text_words(import->workload->framework->preloads, " ");

    vec_each (name, &names) {
        const char *soname = import_soname(import, *name);
        if (!soname)
            continue;

        const char *path = import_find_in_wheels(import, nvidia_library_named(*name)->wheel_folder, soname);
        if (path)
            (void)process_open(import->process, NULL, path, OPEN_OR_UNDO);
    }
}

const struct object *import_loaded_file(const struct import *import, const char *prefix)
{
    object_vec objects = process_opened_since(import->process, import->start);

    vec_append(&objects, &import->workload->objects);

    vec_each (object, &objects)
        if (text_starts_with(path_name((*object)->file.path), prefix))
            return *object;
    return NULL;
}

static void open_by_name(struct import *import, const struct object *opener, const char *list, unsigned flags)
{
    string_vec names = text_words(list, " ");

    vec_each (name, &names) {
        const char *soname = import_soname(import, *name);
        if (soname)
            (void)process_open(import->process, opener, soname, flags);
    }
}

void import_open_libraries(struct import *import, const char *opener, unsigned flags)
{
    const struct framework *framework = import->workload->framework;
    if (import_has_failed(import))
        return;

    const struct object *caller = import_loaded_file(import, opener);
    open_by_name(import, caller, framework->opens, flags);
    open_by_name(import, caller, framework->may_open, flags | OPEN_OR_UNDO);
}
