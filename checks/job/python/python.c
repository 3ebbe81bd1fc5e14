#include "job/python/python.h"

#include "base/path.h"

#include <fnmatch.h>

/* KEY's value in pyvenv.cfg, or NULL. */
static const char *setting(const char *config, const char *key)
{
    string_vec lines = text_words(config, "\n");

    vec_each (line, &lines)
        if (strchr(*line, '=') && text_equal(text_trim(text_until(*line, "=")), key))
            return text_trim(text_after(*line, "="));
    return NULL;
}

/* sys.path[0]. Python follows a link to the script. */
static const char *first_directory(struct image *image, struct python_code code)
{
    if (code.kind != PYTHON_CODE_SCRIPT)
        return ".";
    if (file_is_directory(&image->root, code.text))
        return code.text;
    return path_directory(text_or(file_real_path(&image->root, code.text), code.text));
}

/* python3.11, or python3.13t: from the program's own name, or else from the library beside it. */
static const char *library_folder(struct image *image, const char *real_path, const char *prefix,
                                  const char *config)
{
    const char *name = path_name(real_path);
    if (version_of(text_after(name, "python")).count == 2)
        return text_until(name, "md");

    const char *version = text_or(setting(config, "version"), setting(config, "version_info"));
    if (version)
        return text_format("python%s", version_text(version_cut(version_of(version), 2)));

    const char *site = file_glob_first(&image->root, prefix, "lib/python3.*/site-packages");
    if (!site)
        return NULL;
    return path_name(path_directory(site));
}

/* Where the interpreter is installed, and the virtual environment that it is started from. */
static void find_installation(struct python *python, struct image *image, const char *real_path)
{
    const char *venv = path_directory(path_directory(python->path));
    const char *config = file_text(&image->root, path_join(venv, "pyvenv.cfg"));
    const char *shares = setting(config, "include-system-site-packages");
    python->venv = config ? venv : NULL;
    python->hides_system_packages = shares && !text_equal(text_lower(shares), "true");

    /* A venv with a copy of the interpreter says where that came from. */
    const char *programs = path_directory(real_path);
    if (path_is_under(real_path, venv))
        programs = text_or(setting(config, "home"), programs);

    python->prefix = path_directory(programs);
    python->folder = library_folder(image, real_path, python->prefix, config);
}

struct python *python_describe(const struct command *command, const char *path, const char *reason,
                               struct error *error)
{
    struct image *image = command->image;
    struct python *python = arena_new(struct python);
    python->image = image;
    python->path = shim_target(&image->root, image->working_directory,
                               environment_value(&command->environment, "PYENV_VERSION"), path);
    python->reason = reason;

    const char *real_path = file_real_path(&image->root, python->path);
    const struct binary *binary = image_binary(image, python->path);
    if (!real_path || !binary || binary->elf->state != ELF_USABLE) {
        error->message = text_format(
            "%s is not an ELF program, so its packages cannot be told; name the real one with `python:`",
            path);
        return NULL;
    }

    find_installation(python, image, real_path);
    if (!python->folder) {
        error->message = text_format("cannot tell which version of Python %s is", path);
        return NULL;
    }
    string_vec numbers = text_words(text_after(python->folder, "python"), ".");
    python->version = version_of(text_after(python->folder, "python"));
    python->module_tag = text_format("cpython-%s", text_join(&numbers, ""));

    /* A launcher does not hand its own options on to the job. */
    bool has_launcher = command->python_launches.kind != PYTHON_CODE_UNKNOWN;
    python->code = has_launcher ? command->python_launches : command->python_runs;
    python->flags = text_or(python->code.flags, "");

    python_build_path(python, command, command->python ? first_directory(image, python->code) : NULL);
    vec_each (entry, &python->sys_path.entries)
        if ((*entry)->role != PATH_FOR_THE_STANDARD_LIBRARY)
            vec_push(&python->search_path, (*entry)->directory);
    python_read_distributions(python);
    return python;
}

const struct python *python_running(const struct python *python, const struct command *command,
                                    struct python_code code)
{
    const char *directory = first_directory(command->image, code);
    struct python *other = arena_copy(python, sizeof *python);

    other->code = code;
    if (!text_equal(image_directory(command->image, directory), python->sys_path.first_directory))
        python_build_path(other, command, directory);
    return other;
}

struct module_location python_module_at(const struct python *python, const char *base)
{
    const struct root *root = &python->image->root;
    bool is_directory = file_is_directory(root, base);
    if (is_directory && file_exists(root, path_join(base, "__init__.py")))
        return (struct module_location){.path = base};

    /* In the order in which Python tries them. */
    const char *suffixes[] = {text_format("%s-%s-linux-gnu.so", python->module_tag, PYTHON_MACHINE),
                              "abi3.so", "so", "py", "pyc"};
    array_each (suffix, suffixes) {
        const char *module = text_format("%s.%s", base, *suffix);
        if (file_exists(root, module))
            return (struct module_location){.path = module};
    }

    if (is_directory)
        return (struct module_location){.path = base, .is_namespace = true};
    return (struct module_location){0};
}

struct module_location python_locate(const struct python *python, const char *name)
{
    string_vec components = text_words(name, ".");
    const char *relative = text_join(&components, "/");
    sys_path_entry_vec holders = sys_path_entries_with(&python->sys_path, text_until(name, "."));
    struct module_location plain_directory = {0};

    vec_each (entry, &holders) {
        struct module_location found = python_module_at(python, path_join((*entry)->directory, relative));
        found.entry = *entry;
        if (found.path && !found.is_namespace)
            return found;

        /* A namespace spans all of these directories, so it is the job's own only if all of them are. */
        if (found.path && (!plain_directory.path || plain_directory.entry->role == PATH_FOR_THE_JOB))
            plain_directory = found;
    }

    const char *sources = map_get(&python->sys_path.editable, name);
    if (sources)
        return python_module_at(python, sources);
    return plain_directory;
}

const char *python_find_import(const struct python *python, const char *name)
{
    return python_locate(python, name).path;
}

string_vec python_glob(const struct python *python, const char *pattern)
{
    sys_path_entry_vec holders = sys_path_entries_with(&python->sys_path, text_until(pattern, "/."));
    string_vec all = {0};

    vec_each (entry, &holders) {
        string_vec matches = file_glob(&python->image->root, (*entry)->directory, pattern);
        vec_append(&all, &matches);
    }
    return all;
}

const char *python_find_file(const struct python *python, const char *pattern)
{
    return word_at(python_glob(python, pattern), 0);
}

const struct distribution *python_find_distribution(const struct python *python, const char *pattern)
{
    vec_each (distribution, &python->installed.all)
        if (fnmatch(pattern, (*distribution)->name, 0) == 0)
            return *distribution;
    return NULL;
}
