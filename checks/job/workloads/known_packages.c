/* Opens the modules that a row of known/packages.c names. */
#include "job/workloads/python_parts.h"

#include "base/path.h"

#include <fnmatch.h>

/* bitsandbytes ships a library for each release of CUDA, and picks one by PyTorch's. Later releases fall back
 * to the nearest build for the same major, and prefer an older one. Source: its cextension.py. */
static const char *library_for_cuda(const struct import *import, struct version cuda)
{
    const char *chosen = environment_value(import->environment, "BNB_CUDA_VERSION");
    const char *digits = text_or(chosen, text_format("%u%u", cuda.part[0], cuda.part[1]));
    const char *exact = text_format("libbitsandbytes_cuda%s.so", digits);
    if (chosen || !text_after(import_file_text(import, "cextension.py"), "def _find_cuda_libs"))
        return exact;

    const char *pattern = text_format("libbitsandbytes_cuda%u[0-9].so", cuda.part[0]);
    string_vec builds = file_list(&import->image->root, import->workload->path, pattern);
    vec_each (build, &builds)
        if (!chosen || strcmp(*build, exact) <= 0)
            chosen = *build;
    return text_or(chosen, exact);
}

static string_vec matching_files(const struct import *import, const char *list)
{
    string_vec patterns = text_words(list, " ");
    string_vec files = {0};

    vec_each (pattern, &patterns) {
        string_vec matches = image_glob(import->image, import->workload->path, *pattern);
        vec_append(&files, &matches);
    }
    return files;
}

bool known_package_find_files(struct package *package)
{
    if (!package->row->has_one_for_each_cuda) {
        package->files = matching_files(&package->import, package->row->modules);
        return package->files.count > 0;
    }

    const struct build *build = &package->beneath->workload->build;
    if (!build->is_cpu_only)
        vec_push(&package->files,
                 path_join(package->workload->path, library_for_cuda(&package->import, build->cuda)));
    return true;
}

/* The one that a package chooses by its name may not be there. */
static void open_module(struct import *import, const char *path)
{
    if (image_binary(import->image, path)) {
        (void)process_open(import->process, NULL, path, OPEN_NOW);
        return;
    }

    struct problem problem = {.kind = PROBLEM_MISSING, .name = path_name(path), .module = path};
    vec_push(&problem.searched, path_directory(path));
    vec_push(&import->process->problems, problem);
}

/* The last that loads or, if none does, the last of all. */
static const char *choose_alternative(struct process *process, const string_vec *modules)
{
    const char *chosen = modules->items[modules->count - 1];

    vec_each (module, modules) {
        struct checkpoint start = process_checkpoint(process);
        if (process_open(process, NULL, *module, OPEN_OR_UNDO))
            chosen = *module;
        process_rewind(process, start);
    }
    return chosen;
}

void known_package_open(struct package *package)
{
    struct import *import = &package->import;

    if (package->row->needs_only_one) {
        open_module(import, choose_alternative(import->process, &package->files));
        return;
    }
    vec_each (module, &package->files)
        open_module(import, *module);

    /* They would all fail for the same cause. */
    if (import_has_failed(import))
        return;

    string_vec optional = matching_files(import, package->row->optional_modules);
    vec_each (module, &optional)
        process_open_optional(import->process, NULL, *module, "only some models and GPUs need that module");
}

static bool has_unindented_line(const char *source, const char *pattern)
{
    string_vec lines = text_words(source, "\r\n");

    vec_each (line, &lines)
        if (**line != ' ' && fnmatch(pattern, *line, 0) == 0)
            return true;
    return false;
}

bool known_package_needs_its_modules(const struct package *package)
{
    const struct known_package *row = package->row;
    if (!row->needed_if_file)
        return !row->is_never_needed;

    string_vec files = matching_files(&package->import, row->needed_if_file);
    vec_each (file, &files)
        if (has_unindented_line(file_text(&package->import.image->root, *file), row->needed_if_line))
            return true;
    return false;
}
