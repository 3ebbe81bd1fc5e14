#include "stack/python/packages.h"

#include "base/path.h"
#include "stack/elf/elf_symbols.h"

#include <ctype.h>

enum { MAX_FILES = 512, DEEPEST_PACKAGE = 6 };

/* Libraries that modules link are not modules: only those with an init function are imported. */
static void find_files(struct image *image, const char *path, int depth, string_vec *modules,
                       string_vec *libraries)
{
    const struct binary *binary = text_ends_with(path, ".so") ? image_binary(image, path) : NULL;
    if (binary && modules->count + libraries->count < MAX_FILES) {
        bool is_module =
            elf_export(binary->elf, text_format("PyInit_%s", text_until(path_name(path), ".")), NULL);
        vec_push(is_module ? modules : libraries, path);
    }
    bool may_be_package = depth < DEEPEST_PACKAGE && !strchr(path_name(path), '.');
    string_vec names = may_be_package ? file_list(&image->root, path, "*") : (string_vec){0};
    vec_each (name, &names)
        if (!text_equal(*name, "__pycache__"))
            find_files(image, path_join(path, *name), depth + 1, modules, libraries);
}

/* The top-level names after `import` and `from`. NVIDIA's wheels are seldom imported: code finds their
 * folder, and opens their files globally. */
static void add_imported_names(const char *source, string_vec *names)
{
    string_vec lines = text_words(source, "\n");
    vec_each (line, &lines) {
        const char *code = text_trim(text_until(*line, "#"));
        if (text_starts_with(code, "import ") || text_starts_with(code, "from "))
            strings_add_once(names, text_until(text_after(code, " "), " .,;"));
        if (strstr(code, "\"nvidia") || strstr(code, "'nvidia") || strstr(code, "pathfinder") ||
            strstr(code, "RTLD_GLOBAL"))
            strings_add_once(names, "nvidia");
    }
}

static void add_imports_of(struct image *image, const char *package, string_vec *names)
{
    static const char *const patterns[] = {"*.py", "*/__init__.py"};
    array_each (pattern, patterns) {
        string_vec sources = file_glob(&image->root, package, *pattern);
        vec_each (source, &sources)
            add_imported_names(file_text(&image->root, *source), names);
    }
}

/* RAPIDS, Faiss and others open their dependencies from Python, so their modules carry no path to them. */
static string_vec find_preloaded(struct image *image, const struct python *python, const char *path)
{
    string_vec names = {0}, directories = {0};
    add_imports_of(image, path, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        const char *wheel = isalpha((unsigned char)*name) ? python_find_import(image, python, name) : NULL;
        if (!wheel)
            continue;
        size_t known = directories.count;
        static const char *const folders[] = {"lib", "lib64"};
        array_each (folder, folders) {
            const char *pattern = text_equal(name, "nvidia") ? path_join("*", *folder) : *folder;
            string_vec found = file_glob(&image->root, wheel, pattern);
            vec_each (directory, &found)
                vec_push(&directories, *directory);
        }
        if (directories.count > known)
            add_imports_of(image, wheel, &names);
    }
    return directories;
}

struct package package_describe(struct image *image, const struct python *python, const char *path)
{
    string_vec modules = {0}, libraries = {0};
    find_files(image, path, 0, &modules, &libraries);
    struct package package = {path, modules.count ? modules : libraries, modules.count > 0, {0}};
    if (package.files.count)
        package.preloaded_from = find_preloaded(image, python, path);
    return package;
}

/* A module at the top of the package is taken to be imported. Deeper ones and plain libraries often come in
 * sets, such as one for each threading library or each release of FFmpeg. */
bool package_may_do_without(const struct package *package, const char *file, const string_vec *files)
{
    const char *directory = path_directory(file);
    if (package->has_modules && text_equal(directory, package->path))
        return false;
    vec_each (other, files)
        if (!text_equal(*other, file) && text_equal(path_directory(*other), directory))
            return true;
    return false;
}
