/* Walks the job's own code in the order in which Python would run it. */
#include "job/python/job_imports.h"

#include "base/path.h"
#include "base/quantity.h"
#include "base/trace.h"
#include "job/python/python.h"
#include "known/packages.h"

enum { MAX_FILES = 1000, MAX_DEPTH = 100 };
static const size_t max_file_size = MIB;
static const size_t max_total_size = 4 * MIB;

/* A file of the job's that is being read. */
struct own_file {
    const char *path;
    const char *package; /* the dotted name that its relative imports start from, or NULL */
    struct guard guard;  /* of the import that leads to it */
    enum source_role role;
    int depth;
};

struct walk {
    struct image *image;
    const struct python *python;
    const struct command *command;
    string_vec frameworks;
    struct job_imports imports;

    struct map tops;  /* from a top-level name to its struct top_module */
    struct map files; /* the guard under which each path was read */
    size_t total_size;

    VEC(struct own_file) later_files; /* those that may never be imported, which are read last */
    mention_vec named_files;          /* of Python, which the code may write before it imports them */
};

static void read_file(struct walk *walk, struct own_file file);

/* Whose code a module is. */

static bool is_common_package(const struct walk *walk, const char *name)
{
    return strings_contain(&walk->frameworks, name) || known_package_named(name) ||
           package_serves_other_code(name);
}

static struct top_module *find_top(struct walk *walk, const char *module)
{
    const char *name = text_until(module, ".");
    struct top_module *top = map_get(&walk->tops, name);
    if (top)
        return top;

    top = arena_new(struct top_module);
    *top = top_module_find(walk->python, name);
    map_put(&walk->tops, name, top);

    bool is_editable = top->origin == ORIGIN_JOB && distribution_named(&walk->python->installed, name);
    if (is_editable && is_common_package(walk, name))
        top->origin = ORIGIN_INSTALLED;
    return top;
}

static void adopt(struct walk *walk, const char *name, struct top_module *top)
{
    top->origin = ORIGIN_JOB;
    strings_add_once(&walk->imports.own_modules, name);
}

static const char *place_that_names(const mention_vec *paths, const char *name)
{
    vec_each (path, paths)
        if (text_equal(text_until(path_name(path->text), "."), name))
            return path->place;
    return NULL;
}

static void leave_unread(struct walk *walk, const char *path, const char *why)
{
    const char *text = text_format("%s was not read: %s", path, why);

    trace("imports: %s", text);
    strings_add_once(&walk->imports.unread, text);
}

/* utils/peft.py is seldom what `import peft` means, unless the job puts that directory on sys.path. */
static void note_doubtful_module(struct walk *walk, const char *name, const char *path)
{
    bool is_in_package = file_exists(&walk->image->root, path_join(path_directory(path), "__init__.py"));

    if (is_in_package && !walk->imports.trait_places[TRAIT_CHANGES_SYS_PATH])
        strings_add_once(&walk->imports.unread,
                         text_format("%s is not installed, and was taken to be %s", name, path));
}

/* A module that is not on sys.path may still be the job's own. */
static void look_further(struct walk *walk, const char *name, struct top_module *top)
{
    const char *writer = text_or(place_that_names(&walk->command->written_paths, name),
                                 place_that_names(&walk->named_files, name));
    struct module_location found = job_folder_find(walk->python, name);

    /* In integrations/wandb.py, `import wandb` means another module. */
    if (found.path && !map_get(&walk->files, found.path)) {
        top->location = found;
        adopt(walk, name, top);
        note_doubtful_module(walk, name, found.path);
    } else if (writer) {
        adopt(walk, name, top);
        leave_unread(walk, name, text_format("%s may write it", writer));
    }
}

/* Packages. */

static struct guard add_package(struct walk *walk, const struct job_step *import, const char *path)
{
    struct job_import package = {
        .package = text_until(import->name, "."),
        .path = path,
        .guard = import->guard,
        .place = import->place,
        .is_jobs_own = find_top(walk, import->name)->origin == ORIGIN_JOB,
    };
    map_put(&walk->imports.modules, import->name, (void *)import->place);
    return job_imports_add_package(&walk->imports, package);
}

/* For a module that is not the job's own. */
static void add_import(struct walk *walk, struct job_step import)
{
    const struct top_module *top = find_top(walk, import.name);
    if (top->origin != ORIGIN_STANDARD_LIBRARY)
        import.guard.is_caught |= add_package(walk, &import, top->location.path).is_caught;
    job_imports_add_step(&walk->imports, import);
}

/* The job's own modules. */

static const char *parent_of(const char *module)
{
    const char *dot = strrchr(module, '.');
    if (!dot)
        return NULL;
    return text_slice(module, (size_t)(dot - module));
}

static struct module_location locate(struct walk *walk, const char *module)
{
    struct module_location top = find_top(walk, module)->location;
    const char *rest = text_after(module, ".");
    if (!rest || !top.path)
        return top;
    if (top.is_namespace && top.entry)
        return python_locate(walk->python, module);

    string_vec components = text_words(rest, ".");
    return python_module_at(walk->python, path_join(top.path, text_join(&components, "/")));
}

/* The file that runs when MODULE is imported. Its path is NULL if there is none. */
static struct own_file file_of(struct walk *walk, const char *module)
{
    struct module_location location = locate(walk, module);
    struct own_file file = {.path = location.path, .package = parent_of(module), .role = SOURCE_IS_MODULE};

    if (location.is_namespace) {
        file.path = NULL;
    } else if (location.path && file_is_directory(&walk->image->root, location.path)) {
        file.path = path_join(location.path, "__init__.py");
        file.package = module;
    }
    return file;
}

/* Lists what the loader model should look at. Walking every folder beside the script would be slow, as
 * those often hold data. */
static void list_own_module(struct walk *walk, const struct job_step *import, const char *path)
{
    struct module_location top = find_top(walk, import->name)->location;
    bool is_beside_script =
        top.entry && text_equal(top.entry->directory, walk->python->sys_path.first_directory);
    bool has_record = distributions_of_package(&walk->python->installed, text_until(import->name, ".")).count;

    if (text_ends_with(path, ".so") && !has_record)
        (void)add_package(walk, import, path);
    else if (!is_beside_script || has_record)
        (void)add_package(walk, import, top.path);
}

static void import_own_file(struct walk *walk, struct job_step import, const char *module, int depth)
{
    struct own_file file = file_of(walk, module);
    if (!file.path)
        return;

    import.name = module;
    list_own_module(walk, &import, file.path);
    if (text_ends_with(file.path, ".so"))
        return;

    file.guard = import.guard;
    file.depth = depth + 1;
    if (file.guard.may_not_run)
        vec_push(&walk->later_files, file);
    else
        read_file(walk, file);
}

static void import_own(struct walk *walk, const struct job_step *import, int depth)
{
    for (const char *end = import->name; *end;) {
        end += 1 + strcspn(end + 1, ".");
        import_own_file(walk, *import, text_slice(import->name, (size_t)(end - import->name)), depth);
    }

    const char *directory = locate(walk, import->name).path;
    if (!directory || !file_is_directory(&walk->image->root, directory))
        return;

    /* A package that has tried to import a submodule has set that name, so Python does not try again. */
    vec_each (member, &import->members) {
        const char *module = text_format("%s.%s", import->name, *member);
        const char *path = file_of(walk, module).path;
        if (path && !map_get(&walk->files, path))
            import_own_file(walk, *import, module, depth);
    }
}

/* Events. */

/* NULL if NAME is relative, and leads out of the file's package. */
static const char *absolute_name(const struct own_file *file, const char *name)
{
    size_t dots = strspn(name, ".");
    if (!dots)
        return name;

    const char *base = file->package;
    for (size_t level = 1; base && level < dots; level++)
        base = parent_of(base);

    if (!base || !name[dots])
        return base;
    return text_format("%s.%s", base, name + dots);
}

static void follow_import(struct walk *walk, const struct own_file *file, struct job_step import)
{
    import.name = absolute_name(file, import.name);
    if (!import.name || !*import.name || text_is_one_of(import.name, "__main__ __future__"))
        return;

    struct top_module *top = find_top(walk, import.name);
    if (top->origin == ORIGIN_NOWHERE && !import.guard.is_caught)
        look_further(walk, text_until(import.name, "."), top);

    if (top->origin == ORIGIN_JOB)
        import_own(walk, &import, file->depth);
    else
        add_import(walk, import);
}

static void note_trait(struct walk *walk, enum code_trait trait, const char *place)
{
    const char **first = &walk->imports.trait_places[trait];
    *first = text_or(*first, place);
}

static void follow_event(struct walk *walk, const struct own_file *file, struct event event)
{
    struct job_imports *imports = &walk->imports;
    const char *place = text_format("%s:%d", file->path, event.line);

    event.guard = guard_within(file->guard, event.guard);
    struct job_step import = {
        .name = event.name, .members = event.members, .guard = event.guard, .place = place};

    switch (event.kind) {
    case EVENT_IMPORT:
        follow_import(walk, file, import);
        break;
    case EVENT_IMPORT_BY_CALL:
        import.guard.may_not_run = true; /* It may be one operand of `and`, or the body of a lambda. */
        if (event.name && *event.name != '.')
            follow_import(walk, file, import);
        else
            imports->is_complete = false;
        break;
    case EVENT_SETTING:
        job_imports_add_setting(imports, &event, place);
        break;
    case EVENT_TRAIT:
        note_trait(walk, event.trait, place);
        break;
    case EVENT_LIBRARY_NAME:
        vec_push(&imports->named_libraries, (struct mention){.text = event.name, .place = place});
        break;
    case EVENT_PATH:
        if (text_ends_with(event.name, ".py"))
            vec_push(&walk->named_files, (struct mention){.text = event.name, .place = place});
        else
            vec_push(&imports->named_paths, event.name);
        break;
    }
}

/* Files. */

static void follow_source(struct walk *walk, const struct own_file *file, const struct source *source)
{
    if (source->error && file->role == SOURCE_IS_MAIN) {
        walk->imports.why_unread = text_format("%s was not read: %s", file->path, source->error);
    } else if (source->error) {
        leave_unread(walk, file->path, source->error);
    } else {
        vec_each (event, &source->events)
            follow_event(walk, file, *event);
    }
}

static struct source load_source(struct walk *walk, const struct own_file *file)
{
    if (walk->files.count > MAX_FILES || walk->total_size > max_total_size || file->depth > MAX_DEPTH)
        return (struct source){.error = "the job has more code than cudagate reads"};

    size_t size;
    char *text = passing_text(&walk->image->root, file->path, max_file_size, &size);
    if (!text)
        return (struct source){.error = "it cannot be opened"};

    struct source source = {0};
    if (size > max_file_size)
        source.error = "it is larger than 1 MiB";
    else if (strlen(text) < size)
        source.error = "it is not Python source";
    else
        source = source_read(text, file->role);

    walk->total_size += strlen(text);
    return source;
}

/* A module is read again if a surer import leads to it, since the earlier one may not have run. */
static void read_file(struct walk *walk, struct own_file file)
{
    if (!guard_is_surest_yet(&walk->files, file.path, file.guard) && file.role != SOURCE_IS_MAIN)
        return;

    struct source source = load_source(walk, &file);
    follow_source(walk, &file, &source);
}

/* Where the job starts. */

static void give_up_on_absent(struct walk *walk, const char *why)
{
    walk->imports.why_unread = why;
    walk->imports.entry_is_absent = true;
}

/* The module of -m, or the one that a console script calls. */
static void start_at_module(struct walk *walk, const char *module, enum source_role role, const char *place)
{
    const char *package = text_until(module, ".");
    struct top_module *top = find_top(walk, package);

    if (top->origin == ORIGIN_STANDARD_LIBRARY) {
        walk->imports.why_unread = text_format("%s is a module of the standard library", package);
        return;
    }
    if (top->origin == ORIGIN_INSTALLED && is_common_package(walk, package)) {
        add_import(walk, (struct job_step){.name = package, .place = place});
        walk->imports.is_complete = false;
        return;
    }

    struct own_file file = file_of(walk, module);
    const char *parent = parent_of(module);
    if (role == SOURCE_IS_MAIN && (!file.path || text_equal(file.package, module))) {
        parent = module;
        file = file_of(walk, text_format("%s.__main__", module));
    }
    if (!file.path) {
        give_up_on_absent(walk, text_format("there is no module %s to run", module));
        return;
    }

    if (top->origin == ORIGIN_INSTALLED)
        adopt(walk, package, top);
    if (parent)
        follow_import(walk, &file, (struct job_step){.name = parent, .place = place});
    else
        (void)add_package(walk, &(struct job_step){.name = module, .place = place}, top->location.path);

    file.role = role;
    read_file(walk, file);
}

/* pip writes a console script into a bin directory, and its one import from a package is the job's module. */
static const struct event *entry_of_console_script(struct walk *walk, const char *path,
                                                   const struct source *source)
{
    const struct event *entry = NULL;
    if (text_ends_with(path, ".py") || !text_equal(path_name(path_directory(path)), "bin"))
        return NULL;

    vec_each (event, &source->events) {
        if (event->kind != EVENT_IMPORT || find_top(walk, event->name)->origin == ORIGIN_STANDARD_LIBRARY)
            continue;
        if (entry || event->members.count != 1 || event->guard.may_not_run)
            return NULL;
        entry = event;
    }

    if (entry && find_top(walk, entry->name)->origin != ORIGIN_NOWHERE)
        return entry;
    return NULL;
}

static void start_at_script(struct walk *walk, const char *path)
{
    struct own_file file = {.path = path, .role = SOURCE_IS_MAIN};
    if (file_is_directory(&walk->image->root, path))
        file.path = path_join(path, "__main__.py");
    if (!file_exists(&walk->image->root, file.path)) {
        give_up_on_absent(walk, text_format("%s does not exist", file.path));
        return;
    }

    struct source source = load_source(walk, &file);
    const struct event *entry = entry_of_console_script(walk, file.path, &source);
    if (entry)
        start_at_module(walk, entry->name, SOURCE_IS_MODULE, text_format("%s:%d", path, entry->line));
    else
        follow_source(walk, &file, &source);
}

/* Python imports these two before the job, where it finds them. */
static void read_customisation(struct walk *walk)
{
    static const char *const modules[] = {"sitecustomize", "usercustomize"};

    array_each (module, modules) {
        if (find_top(walk, *module)->origin != ORIGIN_JOB)
            continue;

        import_own(
            walk, &(struct job_step){.name = *module, .guard.is_caught = true, .place = "Python's start"}, 0);
        walk->imports.runs_own_code_at_start = true;
    }
}

static void start(struct walk *walk, struct python_code code)
{
    switch (code.kind) {
    case PYTHON_CODE_SCRIPT:
        start_at_script(walk, code.text);
        break;
    case PYTHON_CODE_MODULE:
        start_at_module(walk, code.text, SOURCE_IS_MAIN, text_format("-m %s", code.text));
        break;
    case PYTHON_CODE_TEXT: {
        struct source source = source_read(code.text, SOURCE_IS_MAIN);
        follow_source(walk, &(struct own_file){.path = "python -c", .role = SOURCE_IS_MAIN}, &source);
        break;
    }
    case PYTHON_CODE_UNKNOWN:
        walk->imports.why_unread = "the command names no Python script or module";
        break;
    }
}

struct job_imports job_imports_read(const struct python *python, const struct command *command,
                                    string_vec frameworks)
{
    struct walk walk = {
        .image = command->image,
        .python = python,
        .command = command,
        .frameworks = frameworks,
        .imports = {.is_complete = true, .environment = command->environment},
    };
    struct job_imports *imports = &walk.imports;

    read_customisation(&walk);
    start(&walk, python->code);
    for (size_t i = 0; i < walk.later_files.count; i++)
        read_file(&walk, walk.later_files.items[i]);

    /* The function that runs the command may lie in another file. */
    if (imports->trait_places[TRAIT_STARTS_PROCESS])
        note_trait(&walk, TRAIT_INSTALLS, imports->trait_places[TRAIT_SPELLS_INSTALLER]);

    job_imports_finish(imports, python);
    return *imports;
}
