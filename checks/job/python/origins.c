#include "job/python/python.h"

#include "base/path.h"
#include "base/quantity.h"

/* The standard modules that some build of CPython holds in the interpreter itself, and so in no file.
 * Source: Modules/Setup.stdlib.in and Modules/Setup.bootstrap.in. Those that start with _ are left out. */
static const char built_in_modules[] =
    "array atexit audioop binascii builtins cmath errno faulthandler fcntl gc grp itertools marshal math "
    "mmap "
    "posix pwd pyexpat readline resource select spwd sys syslog termios time unicodedata zipimport zlib";

/* `pip install --target` puts packages in a directory that may hold the job's own code too. */
static bool was_installed_in(const struct python *python, const char *name, const char *directory)
{
    distribution_vec owners = distributions_of_package(&python->installed, name);
    const struct distribution *namesake = distribution_named(&python->installed, name);

    vec_each (owner, &owners)
        if (text_equal((*owner)->site, directory))
            return true;
    return namesake && text_equal(namesake->site, directory);
}

static enum origin origin_of(const struct python *python, const char *name, struct module_location location)
{
    const struct sys_path_entry *entry = location.entry;

    if (text_is_one_of(name, built_in_modules))
        return ORIGIN_STANDARD_LIBRARY;

    /* Where the standard library is not in files that we see, any name may be one of its modules. */
    bool sees_standard_library = sys_path_entries_with(&python->sys_path, "os").count > 0;
    if (!location.path && (*name == '_' || !sees_standard_library))
        return ORIGIN_STANDARD_LIBRARY;
    if (!location.path)
        return ORIGIN_NOWHERE;

    if (!entry)
        return ORIGIN_JOB;
    if (entry->role == PATH_FOR_THE_STANDARD_LIBRARY)
        return ORIGIN_STANDARD_LIBRARY;
    if (entry->role == PATH_FOR_PACKAGES || was_installed_in(python, name, entry->directory))
        return ORIGIN_INSTALLED;
    return ORIGIN_JOB;
}

struct top_module top_module_find(const struct python *python, const char *name)
{
    struct module_location location = python_locate(python, name);
    return (struct top_module){.origin = origin_of(python, name, location), .location = location};
}

string_vec names_of_the_job(const struct python *python)
{
    const struct map *index = &python->sys_path.entries_by_name;
    const struct map *editable = &python->sys_path.editable;
    string_vec names = {0};

    map_each (slot, index) {
        const sys_path_entry_vec *holders = slot->value;
        if (holders->items[0]->role == PATH_FOR_THE_JOB &&
            top_module_find(python, slot->key).origin == ORIGIN_JOB)
            vec_push(&names, slot->key);
    }

    map_each (slot, editable)
        vec_push(&names, slot->key);
    return names;
}

/* The folder often holds data too, so the walk is short, and stays off other mounts and huge directories. */
enum { MAX_DIRECTORIES = 1000, MAX_NAMES = 20000 };
static const off_t max_directory_size = 64 * KIB;

static bool holds_installed_packages(const struct root *root, const char *directory)
{
    return text_is_one_of(path_name(directory), "site-packages dist-packages node_modules __pycache__") ||
           file_exists(root, path_join(directory, "pyvenv.cfg")) ||
           file_exists(root, path_join(directory, "conda-meta"));
}

static bool is_worth_listing(const struct root *root, const char *path, dev_t device)
{
    struct stat status;

    return file_stat(root, path, &status) && S_ISDIR(status.st_mode) && status.st_dev == device &&
           status.st_size <= max_directory_size && !holds_installed_packages(root, path);
}

/* The nearest of a name counts. Each directory between the module and TOP is a package. */
static void index_module(struct map *modules, const char *base, const char *top)
{
    for (; !text_equal(base, top); base = path_directory(base))
        (void)map_add(modules, path_name(base), base);
}

static void index_folder(struct map *modules, const struct root *root, const char *top)
{
    struct stat status;
    if (text_equal(top, "/") || !file_stat(root, top, &status))
        return;

    string_vec directories = {0};
    size_t name_count = 0;
    vec_push(&directories, top);

    for (size_t i = 0; i < directories.count && i < MAX_DIRECTORIES && name_count < MAX_NAMES; i++) {
        const char *directory = directories.items[i];
        string_vec names = file_list(root, directory, "[!.]*");
        name_count += names.count;

        vec_each (name, &names) {
            const char *path = path_join(directory, *name);

            if (text_ends_with(*name, ".py") || text_ends_with(*name, ".so"))
                index_module(modules, path_join(directory, text_until(*name, ".")), top);
            else if (is_worth_listing(root, path, status.st_dev))
                vec_push(&directories, path);
        }
    }
}

/* A script in tools/ or scripts/ usually adds the top of its project. */
static struct module_location find_above(const struct python *python, const char *directory, const char *name)
{
    while (!text_equal(directory, "/")) {
        directory = path_directory(directory);

        struct module_location found = python_module_at(python, path_join(directory, name));
        bool is_any_directory = found.is_namespace && text_equal(directory, "/");
        if (found.path && !is_any_directory)
            return found;
    }
    return (struct module_location){0};
}

struct module_location job_folder_find(const struct python *python, const char *name)
{
    const char *top = python->sys_path.first_directory;
    struct folder_index *index = python->sys_path.folder_index;
    if (!top)
        return (struct module_location){0};

    if (!index->is_filled)
        index_folder(&index->bases_by_name, &python->image->root, top);
    index->is_filled = true;

    const char *base = map_get(&index->bases_by_name, name);
    if (base)
        return python_module_at(python, base);
    return find_above(python, top, name);
}
