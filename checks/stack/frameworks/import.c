/* Loading a framework into its interpreter, by its row. */
#include "stack/frameworks/frameworks.h"

#include "base/path.h"

const char *import_file_text(const struct import *import, const char *relative_path)
{
    const char *path = file_glob_first(&import->image->root, import->workload->path, relative_path);
    return path ? file_text(&import->image->root, path) : NULL;
}

const char *import_find_in_wheels(const struct import *import, const char *folder, const char *pattern)
{
    const char *places[] = {text_format("nvidia/%s/lib", folder),
                            text_format("nvidia/cu%u/lib", import->workload->build.cuda.part[0]),
                            text_format("%s/lib", folder)};
    vec_each (directory, &import->python->search_path) {
        array_each (place, places) {
            const char *lib = image_directory(import->image, path_join(*directory, *place));
            const char *path = lib ? file_glob_first(&import->image->root, lib, pattern) : NULL;
            if (path)
                return path;
        }
    }
    return NULL;
}

const char *import_soname(const struct import *import, const struct nvidia_library *library)
{
    const struct build *build = &import->workload->build;
    if (text_equal(library->name, "cudnn"))
        return build->cudnn.count ? text_format("libcudnn.so.%u", build->cudnn.part[0]) : NULL;
    return nvidia_library_soname(library, build->cuda.part[0]);
}

void import_preload_wheels(struct import *import, const char *names)
{
    string_vec words = text_words(names, " ");
    vec_each (name, &words) {
        const struct nvidia_library *library = nvidia_library_named(*name);
        const char *soname = import_soname(import, library);
        const char *path = soname ? import_find_in_wheels(import, library->wheel_folder, soname) : NULL;
        if (path)
            process_open(import->process, NULL, path, OPEN_OR_UNDO);
    }
}

static void open_by_name(struct import *import, const struct object *opener, const char *names,
                         unsigned flags)
{
    string_vec words = text_words(names, " ");
    vec_each (name, &words) {
        const char *soname = import_soname(import, nvidia_library_named(*name));
        if (soname)
            process_open(import->process, opener, soname, flags);
    }
}

void framework_load(struct import *import)
{
    const struct framework *framework = import->workload->framework;
    struct process *process = import->process;
    struct checkpoint start = process_checkpoint(process);
    import->cudnn_caller.imports_everything = true;
    if (framework->preload)
        framework->preload(import);

    const struct object *opener = NULL;
    string_vec modules = text_words(framework->modules, " ");
    vec_each (module, &modules) {
        const char *pattern = *module + (**module == '+');
        const char *path = file_glob_first(&import->image->root, import->workload->path, pattern);
        if (path)
            path = path_join(image_directory(import->image, path_directory(path)), path_name(path));
        if (process_failure_since(process, start))
            return;
        if (path)
            opener = process_open(process, NULL, path, **module == '+' ? OPEN_GLOBAL : 0);
        else
            import->workload->why_unchecked = text_format(
                "%s has no %s, so its layout is not one that is known", import->workload->path, pattern);
    }
    if (!opener || process_failure_since(process, start))
        return;
    vec_each (object, &process->objects)
        if (framework->opener && text_starts_with(path_name((*object)->file.path), framework->opener))
            opener = *object;
    open_by_name(import, opener, framework->opens, OPEN_LAZY);
    open_by_name(import, opener, framework->may_open, OPEN_LAZY | OPEN_OR_UNDO);
}
