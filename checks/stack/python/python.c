#include "stack/python/python.h"

#include "base/path.h"
#include "stack/command/managers.h"

#include <fnmatch.h>

struct layout {
    struct image *image;
    struct python *python;
    const char *folder; /* python3.11 */
    struct map seen;
};

/* KEY's value in pyvenv.cfg. */
static const char *setting(const char *config, const char *key)
{
    string_vec lines = text_words(config, "\n");
    vec_each (line, &lines)
        if (strchr(*line, '=') && text_equal(text_trim(text_until(*line, "=")), key))
            return text_trim(text_after(*line, "="));
    return NULL;
}

static const char *add_directory(struct layout *layout, const char *path)
{
    const char *directory = image_directory(layout->image, path);
    if (!directory || map_get(&layout->seen, directory))
        return NULL;
    map_put(&layout->seen, directory, layout);
    vec_push(&layout->python->search_path, directory);
    return directory;
}

/* setuptools' editable installs hold a line such as MAPPING = {'name': '/src/name'}. */
static void read_editable_finder(struct layout *layout, const char *path)
{
    const char *line = text_after(file_text(&layout->image->root, path), "\nMAPPING");
    string_vec pieces = text_split(text_until(text_after(line, "{"), "}"), "'");
    for (size_t i = 1; i + 2 < pieces.count; i += 4)
        map_put(&layout->python->editable, pieces.items[i], (void *)pieces.items[i + 2]);
}

static void add_site(struct layout *layout, const char *path)
{
    const char *site = add_directory(layout, path);
    string_vec files = site ? file_list(&layout->image->root, site, "*.p[ty]*") : (string_vec){0};
    vec_each (file, &files) {
        if (fnmatch("__editable___*_finder.py", *file, 0) == 0)
            read_editable_finder(layout, path_join(site, *file));
        if (!text_ends_with(*file, ".pth"))
            continue;
        string_vec lines = text_words(file_text(&layout->image->root, path_join(site, *file)), "\r\n");
        vec_each (line, &lines)
            if (**line != '#' && !text_starts_with(*line, "import ") && !text_starts_with(*line, "import\t"))
                add_directory(layout, path_join(site, text_trim(*line)));
    }
}

static void add_sites_of(struct layout *layout, const char *prefix)
{
    const char *folder = layout->folder;
    /* Debian's system Python has dist-packages only; Fedora's puts pip's packages under /usr/local. */
    bool is_debian = file_is_directory(&layout->image->root, path_join(prefix, "lib/python3/dist-packages"));
    bool is_system = text_equal(prefix, "/usr");
    if (is_debian || is_system) {
        add_site(layout, text_format("%s/local/lib/%s/dist-packages", prefix, folder));
        add_site(layout, text_format("%s/lib/python3/dist-packages", prefix));
        add_site(layout, text_format("%s/lib/%s/dist-packages", prefix, folder));
    }
    if (is_system && !is_debian &&
        file_is_directory(&layout->image->root, text_format("/usr/lib64/%s", folder)))
        add_sites_of(layout, "/usr/local");
    if (!is_debian) {
        add_site(layout, text_format("%s/lib/%s/site-packages", prefix, folder));
        add_site(layout, text_format("%s/lib64/%s/site-packages", prefix, folder));
    }
}

struct python_options {
    const char *flags;           /* the letters of -I, -E, -s and the like */
    const char *first_directory; /* the script's, or the working one */
};

static struct python_options read_options(const struct command *command)
{
    struct buffer flags = {0};
    const char *directory = command->python ? "." : NULL;
    for (size_t i = 0; i < command->python_arguments.count; i++) {
        const char *word = command->python_arguments.items[i];
        if (*word != '-')
            directory = path_directory(word);
        else if (word[1] != '-')
            buffer_format(&flags, "%s", text_until(word + 1, "cmWX"));
        if (*word != '-' ||
            (word[1] != '-' && strchr("cm", word[1 + strcspn(word + 1, "cmWX")]) && strpbrk(word, "cm")))
            break;
        i += text_is_one_of(word, "-W -X");
    }
    return (struct python_options){buffer_text(&flags), directory};
}

static void build_search_path(struct layout *layout, const struct command *command, const char *venv,
                              const char *config)
{
    struct python_options options = read_options(command);
    const struct environment *environment =
        strpbrk(options.flags, "EI") ? &(struct environment){0} : &command->environment;
    if (options.first_directory && !strpbrk(options.flags, "IP"))
        add_directory(layout, options.first_directory);
    string_vec extra = text_split(environment_value(environment, "PYTHONPATH"), ":");
    vec_each (entry, &extra)
        add_directory(layout, *entry);

    if (venv)
        add_sites_of(layout, venv);
    const char *shares_system = setting(config, "include-system-site-packages");
    if (venv && shares_system && !text_equal(text_lower(shares_system), "true"))
        return;
    const char *home = environment_value(&command->environment, "HOME");
    const char *user_base = environment_value(&command->environment, "PYTHONUSERBASE");
    if (!user_base)
        user_base = path_join(home ? home : "/root", ".local");
    if (!strpbrk(options.flags, "Is") && !environment_value(environment, "PYTHONNOUSERSITE"))
        add_site(layout, text_format("%s/lib/%s/site-packages", user_base, layout->folder));
    const char *python_home = environment_value(environment, "PYTHONHOME");
    add_sites_of(layout, python_home ? text_until(python_home, ":") : layout->python->prefix);
}

static void list_distributions(struct image *image, struct python *python)
{
    vec_each (site, &python->search_path) {
        string_vec names = file_list(&image->root, *site, "*-*.dist-info");
        vec_each (name, &names) {
            const char *version = text_after(*name, "-");
            vec_push(&python->distributions,
                     (struct distribution){text_lower(text_until(*name, "-")),
                                           text_slice(version, strlen(version) - strlen(".dist-info")), *site,
                                           path_join(*site, *name)});
        }
    }
}

/* python3.11, or python3.13t: from the program's own name, or else from the library beside it. */
static const char *library_folder(struct image *image, const char *real_path, const char *prefix,
                                  const char *config)
{
    if (version_of(text_after(path_name(real_path), "python")).count == 2)
        return text_until(path_name(real_path), "md");
    const char *version =
        setting(config, "version") ? setting(config, "version") : setting(config, "version_info");
    if (version)
        return text_format("python%s", version_text(version_cut(version_of(version), 2)));
    const char *library = file_glob_first(&image->root, prefix, "lib/python3.*/site-packages");
    return library ? path_name(path_directory(library)) : NULL;
}

struct python *python_describe(struct image *image, const struct command *command, const char *path,
                               const char *reason, struct error *error)
{
    struct python *python = arena_new(struct python);
    python->path = manager_unshim(image, &command->environment, path);
    python->reason = reason;
    const char *real_path = file_real_path(&image->root, python->path);
    const struct binary *binary = image_binary(image, python->path);
    if (!real_path || !binary || binary->elf->state != ELF_USABLE) {
        error->message = text_format(
            "%s is not an ELF program, so its packages cannot be told; name the real one with `python:`",
            path);
        return NULL;
    }
    const char *venv = path_directory(path_directory(python->path));
    const char *config = file_text(&image->root, path_join(venv, "pyvenv.cfg"));
    const char *home = setting(config, "home");
    python->prefix =
        path_directory(home && path_is_under(real_path, venv) ? home : path_directory(real_path));

    struct layout layout = {
        .image = image, .python = python, .folder = library_folder(image, real_path, python->prefix, config)};
    if (!layout.folder) {
        error->message = text_format("cannot tell which version of Python %s is", path);
        return NULL;
    }
    python->version = version_of(text_after(layout.folder, "python"));
    build_search_path(&layout, command, config ? venv : NULL, config);
    list_distributions(image, python);
    return python;
}

const char *python_find_file(struct image *image, const struct python *python, const char *pattern)
{
    vec_each (directory, &python->search_path) {
        const char *path = file_glob_first(&image->root, *directory, pattern);
        if (path)
            return path;
    }
    return NULL;
}

const char *python_find_import(struct image *image, const struct python *python, const char *name)
{
    string_vec components = text_words(name, ".");
    const char *relative = text_join(&components, "/"), *bare_directory = NULL;
    vec_each (directory, &python->search_path) {
        const char *base = path_join(*directory, relative);
        if (file_exists(&image->root, path_join(base, "__init__.py")))
            return base;
        if (!bare_directory && file_is_directory(&image->root, base))
            bare_directory = base;
        const char *modules[] = {
            "so", "abi3.so", "py",
            text_format("cpython-%u%u-x86_64-linux-gnu.so", python->version.part[0], python->version.part[1]),
            text_format("cpython-%u%u-aarch64-linux-gnu.so", python->version.part[0],
                        python->version.part[1])};
        array_each (suffix, modules) {
            const char *module = text_format("%s.%s", base, *suffix);
            if (file_exists(&image->root, module))
                return module;
        }
    }
    const char *editable = map_get(&python->editable, name);
    return editable ? editable : bare_directory;
}

const struct distribution *python_find_distribution(const struct python *python, const char *pattern)
{
    vec_each (distribution, &python->distributions)
        if (fnmatch(pattern, distribution->name, 0) == 0)
            return distribution;
    return NULL;
}
