#include "job/python/python.h"

#include "base/path.h"

#include <fnmatch.h>

struct builder {
    struct image *image;
    const struct environment *environment;
    const struct python *python;
    struct sys_path path;
    struct map seen; /* by real path, since a venv's lib64 is a link to its lib */
};

static void index_name(struct builder *builder, const struct sys_path_entry *entry, const char *file)
{
    const char *name = text_until(file, ".");
    sys_path_entry_vec *holders = map_get(&builder->path.entries_by_name, name);
    if (!holders) {
        holders = arena_new(sys_path_entry_vec);
        map_put(&builder->path.entries_by_name, name, holders);
    }

    if (!holders->count || holders->items[holders->count - 1] != entry)
        vec_push(holders, entry);
}

/* Returns the directory's files, or none if it does not exist or is on the path already. */
static string_vec add_directory(struct builder *builder, const char *path, enum path_role role)
{
    const char *directory = image_directory(builder->image, path);
    if (!directory)
        return (string_vec){0};

    const char *real_path = text_or(file_real_path(&builder->image->root, directory), directory);
    struct sys_path_entry *entry = map_get(&builder->seen, real_path);
    if (entry && (role != PATH_FOR_PACKAGES || entry->role == PATH_FOR_PACKAGES))
        return (string_vec){0};

    /* PYTHONPATH may name site-packages, which is then still where packages are installed. */
    string_vec files = file_list(&builder->image->root, directory, "*");
    if (entry) {
        entry->role = role;
        return files;
    }

    entry = arena_new(struct sys_path_entry);
    *entry = (struct sys_path_entry){.directory = directory, .role = role};
    map_put(&builder->seen, real_path, entry);
    vec_push(&builder->path.entries, entry);

    vec_each (file, &files) {
        if (fnmatch("*-*.dist-info", *file, 0) == 0)
            vec_push(&entry->records, *file);
        else if (text_ends_with(*file, ".egg-info"))
            vec_push(&entry->eggs, *file);
        else if (!strchr(*file, '.') || strstr(*file, ".py") || text_ends_with(*file, ".so"))
            index_name(builder, entry, *file);
    }
    return files;
}

/* setuptools' editable installs hold a line such as MAPPING = {'name': '/src/name'}. */
static void read_editable_finder(struct builder *builder, const char *path)
{
    enum { FIRST_NAME = 1, NAME_TO_SOURCES = 2, PIECES_IN_A_PAIR = 4 };
    const char *line = text_after(file_text(&builder->image->root, path), "\nMAPPING");
    string_vec pieces = text_split(text_until(text_after(line, "{"), "}"), "'");

    for (size_t i = FIRST_NAME; i + NAME_TO_SOURCES < pieces.count; i += PIECES_IN_A_PAIR)
        map_put(&builder->path.editable, pieces.items[i], (void *)pieces.items[i + NAME_TO_SOURCES]);
}

static void read_path_file(struct builder *builder, const char *site, const char *name)
{
    const char *path = path_join(site, name);
    string_vec lines = text_words(file_text(&builder->image->root, path), "\r\n");

    vec_each (line, &lines) {
        if (text_starts_with(*line, "import ") || text_starts_with(*line, "import\t")) {
            vec_push(&builder->path.start_code, (struct mention){.text = *line, .place = path});
        } else if (**line != '#') {
            const char *directory = path_join(site, text_trim(*line));
            (void)add_directory(builder, directory,
                                path_is_under(directory, site) ? PATH_FOR_PACKAGES : PATH_FOR_THE_JOB);
        }
    }
}

static void add_site(struct builder *builder, const char *site)
{
    string_vec files = add_directory(builder, site, PATH_FOR_PACKAGES);

    vec_each (file, &files) {
        if (fnmatch("__editable___*_finder.py", *file, 0) == 0)
            read_editable_finder(builder, path_join(site, *file));
        if (text_ends_with(*file, ".pth"))
            read_path_file(builder, site, *file);
    }
}

/* Debian's system Python has dist-packages only. Fedora's puts pip's packages under /usr/local. */
static void add_sites_of(struct builder *builder, const char *prefix)
{
    const struct root *root = &builder->image->root;
    const char *folder = builder->python->folder;
    bool is_system = text_equal(prefix, "/usr");
    bool is_debian = file_is_directory(root, path_join(prefix, "lib/python3/dist-packages"));

    if (is_debian || is_system) {
        add_site(builder, text_format("%s/local/lib/%s/dist-packages", prefix, folder));
        add_site(builder, text_format("%s/lib/python3/dist-packages", prefix));
        add_site(builder, text_format("%s/lib/%s/dist-packages", prefix, folder));
    }
    if (is_debian)
        return;

    if (is_system && file_is_directory(root, text_format("/usr/lib64/%s", folder)))
        add_sites_of(builder, "/usr/local");
    add_site(builder, text_format("%s/lib/%s/site-packages", prefix, folder));
    add_site(builder, text_format("%s/lib64/%s/site-packages", prefix, folder));
}

static void add_standard_library(struct builder *builder, const char *prefix)
{
    static const char *const libraries[] = {"lib", "lib64"};

    array_each (library, libraries) {
        const char *directory = text_format("%s/%s/%s", prefix, *library, builder->python->folder);
        (void)add_directory(builder, directory, PATH_FOR_THE_STANDARD_LIBRARY);
        (void)add_directory(builder, path_join(directory, "lib-dynload"), PATH_FOR_THE_STANDARD_LIBRARY);
    }
}

/* One of Python's own variables, which -E and -I make it ignore. */
static const char *python_variable(const struct builder *builder, const char *name)
{
    if (strpbrk(builder->python->flags, "EI"))
        return NULL;
    return environment_value(builder->environment, name);
}

static void add_user_site(struct builder *builder)
{
    if (strpbrk(builder->python->flags, "Is") || python_variable(builder, "PYTHONNOUSERSITE"))
        return;

    const char *home = text_or(environment_value(builder->environment, "HOME"), "/root");
    const char *base =
        text_or(environment_value(builder->environment, "PYTHONUSERBASE"), path_join(home, ".local"));
    const char *site = text_format("%s/lib/%s/site-packages", base, builder->python->folder);
    builder->path.user_site = image_directory(builder->image, site);
    add_site(builder, site);
}

void python_build_path(struct python *python, const struct command *command, const char *first_directory)
{
    struct builder builder = {
        .image = command->image, .environment = &command->environment, .python = python};

    if (first_directory && !strpbrk(python->flags, "IP") && !python_variable(&builder, "PYTHONSAFEPATH")) {
        builder.path.first_directory = image_directory(command->image, first_directory);
        builder.path.folder_index = arena_new(struct folder_index);
        (void)add_directory(&builder, first_directory, PATH_FOR_THE_JOB);
    }

    string_vec entries = text_split(python_variable(&builder, "PYTHONPATH"), ":");
    vec_each (entry, &entries)
        (void)add_directory(&builder, *entry, PATH_FOR_THE_JOB);

    const char *prefix = text_until(text_or(python_variable(&builder, "PYTHONHOME"), python->prefix), ":");
    add_standard_library(&builder, prefix);

    bool has_sites = !strchr(python->flags, 'S');
    if (has_sites && python->venv)
        add_sites_of(&builder, python->venv);
    if (has_sites && !python->hides_system_packages) {
        add_user_site(&builder);
        add_sites_of(&builder, prefix);
    }
    python->sys_path = builder.path;
}

sys_path_entry_vec sys_path_entries_with(const struct sys_path *path, const char *name)
{
    const sys_path_entry_vec *holders = map_get(&path->entries_by_name, name);
    if (!holders)
        return (sys_path_entry_vec){0};
    return *holders;
}
