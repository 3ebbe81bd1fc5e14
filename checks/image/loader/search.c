/* The search for one library goes through these sources in order, and ends at the first file of that name:
 *
 *     unless the file that asks has a RUNPATH: its RPATH, those of the files that linked it, the program's
 *     the wheels whose libraries the package's Python code opens first, which is no part of glibc's search
 *     LD_LIBRARY_PATH
 *     the RUNPATH of the file that asks
 *     ld.so.cache
 *     the default directories
 *
 * So a system cuDNN on LD_LIBRARY_PATH displaces a wheel's that a RUNPATH names, and not one that an RPATH
 * does. */
#include "image/loader/process.h"

#include "base/path.h"

#include <ctype.h>

struct source {
    enum route route;
    const struct object *owner;
    struct search_path *path; /* NULL for the cache */
};

typedef VEC(struct source) source_vec;

/* TEXT starts with a dollar sign. This is the $NAME or ${NAME} that it begins. */
static const char *leading_token(const char *text)
{
    bool is_braced = text[1] == '{';
    size_t length = strlen(is_braced ? "${" : "$");

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (is_braced && text[length] == '}')
        length++;
    return text_slice(text, length);
}

static const char *token_value(const struct process *process, const struct object *owner, const char *token)
{
    if (text_is_one_of(token, "$ORIGIN ${ORIGIN}"))
        return owner->origin;
    if (text_is_one_of(token, "$LIB ${LIB}"))
        return process->glibc->lib_token;
    if (text_is_one_of(token, "$PLATFORM ${PLATFORM}"))
        return process->glibc->platform;
    return token;
}

static const char *expand_tokens(const struct process *process, const struct object *owner, const char *text)
{
    struct buffer out = {0};

    if (!strchr(text, '$'))
        return text;

    while (*text) {
        size_t plain = strcspn(text, "$");
        buffer_append(&out, text, plain);
        text += plain;

        if (*text) {
            const char *token = leading_token(text);
            buffer_format(&out, "%s", token_value(process, owner, token));
            text += strlen(token);
        }
    }
    return buffer_text(&out);
}

string_vec search_expand(const struct process *process, const struct object *owner, const char *list,
                         const char *separators)
{
    if (!list || !*list)
        return (string_vec){0};

    string_vec entries = text_split(list, separators);
    vec_each (entry, &entries) {
        if (**entry)
            *entry = expand_tokens(process, owner, *entry);
        else
            *entry = ".";
    }
    return entries;
}

/* Most objects never search, so their own path is expanded on first use. */
static struct source own_source(const struct process *process, enum route route, const struct object *owner)
{
    struct search_path *path = owner->search_path;

    if (!path->entries.count)
        path->entries = search_expand(process, owner, text_or(owner->elf->runpath, owner->elf->rpath), ":");
    return (struct source){.route = route, .owner = owner, .path = path};
}

static source_vec sources_for(struct process *process, const struct object *requester)
{
    const struct object *program = process->program;
    source_vec sources = {0};

    if (!requester->elf->runpath) {
        for (const struct object *owner = requester; owner && owner != program; owner = owner->parent)
            if (owner->elf->rpath)
                vec_push(&sources, own_source(process, ROUTE_RPATH, owner));
        if (program->elf->rpath)
            vec_push(&sources, own_source(process, ROUTE_RPATH, program));
    }

    vec_push(&sources, (struct source){.route = ROUTE_WHEEL, .path = &process->wheel_path});
    vec_push(&sources, (struct source){.route = ROUTE_LIBRARY_PATH, .path = &process->library_path});
    if (requester->elf->runpath)
        vec_push(&sources, own_source(process, ROUTE_RUNPATH, requester));
    vec_push(&sources, (struct source){.route = ROUTE_CACHE});
    if (!requester->elf->skips_default_directories)
        vec_push(&sources, (struct source){.route = ROUTE_DEFAULT, .path = &process->default_path});
    return sources;
}

/* What one search path entry stands for: its processor-specific subdirectories that exist, then itself. */
static const string_vec *with_subdirectories(struct process *process, const char *entry)
{
    string_vec *directories = map_get(&process->expanded_directories, entry);
    if (directories)
        return directories;

    directories = arena_new(string_vec);
    map_put(&process->expanded_directories, entry, directories);

    const char *base = image_directory(process->image, entry);
    if (!base)
        return directories;

    vec_each (name, &process->glibc->subdirectories) {
        const char *subdirectory = image_directory(process->image, path_join(base, *name));
        if (subdirectory)
            vec_push(directories, subdirectory);
    }
    vec_push(directories, base);
    return directories;
}

static bool is_in_default_directory(const struct glibc *glibc, const char *path)
{
    vec_each (directory, &glibc->default_directories)
        if (path_is_under(path, *directory))
            return true;
    return false;
}

enum extent { STOP_AT_FIRST, GO_TO_THE_END };

/* One search. Each try_ function below returns whether it is over. */
struct walk {
    struct process *process;
    const struct object *requester;
    const char *name;
    enum extent extent;
    candidate_vec found;
};

static bool try_path(struct walk *walk, const struct source *source, const char *path)
{
    struct binary *binary = image_binary(walk->process->image, path);
    if (!binary || binary->elf->state == ELF_OTHER_CLASS)
        return false;
    if (binary->elf->machine && binary->elf->machine != walk->process->glibc->machine)
        return false;

    struct candidate found = {
        .binary = binary, .path = path, .route = source->route, .route_owner = source->owner};
    vec_push(&walk->found, found);
    return walk->extent == STOP_AT_FIRST;
}

static bool try_cache(struct walk *walk, const struct source *source)
{
    string_vec paths = ldcache_find(image_cache(walk->process->image), walk->process->glibc, walk->name);

    /* If the first entry is stale, the loader does not try the second. */
    if (walk->extent == STOP_AT_FIRST && paths.count > 1)
        paths.count = 1;

    vec_each (path, &paths) {
        if (walk->requester->elf->skips_default_directories &&
            is_in_default_directory(walk->process->glibc, *path))
            continue;
        if (try_path(walk, source, *path))
            return true;
    }
    return false;
}

static bool try_each(struct walk *walk, const struct source *source, const string_vec *directories)
{
    vec_each (directory, directories)
        if (try_path(walk, source, path_join(*directory, walk->name)))
            return true;
    return false;
}

/* Returns false if the directory can be searched but not listed. */
static bool index_directory(const struct root *root, const char *directory, struct map *index)
{
    string_vec names = file_list(root, directory, "*");
    if (!names.count && !file_list(root, directory, ".").count)
        return false;

    vec_each (name, &names) {
        string_vec *holders = map_get(index, *name);
        if (!holders) {
            holders = arena_new(string_vec);
            map_put(index, *name, holders);
        }
        vec_push(holders, directory);
    }
    return true;
}

/* For each file name, the directories that hold it. NULL if that cannot be told. */
static struct map *index_by_name(struct process *process, const string_vec *entries)
{
    struct map *index = arena_new(struct map);

    vec_each (entry, entries) {
        const string_vec *directories = with_subdirectories(process, *entry);

        vec_each (directory, directories)
            if (!index_directory(&process->image->root, *directory, index))
                return NULL;
    }
    return index;
}

/* Trying every directory for every library takes their product in time, so a long path is listed once. */
static bool try_directories(struct walk *walk, const struct source *source)
{
    enum { LONG_PATH = 16, SEARCHED_OFTEN = 8 };
    struct search_path *path = source->path;

    path->searches++;
    if (path->searches == SEARCHED_OFTEN && path->entries.count >= LONG_PATH)
        path->directories_by_name = index_by_name(walk->process, &path->entries);

    /* The listing leaves out hidden files. */
    if (path->directories_by_name && *walk->name != '.') {
        const string_vec *holders = map_get(path->directories_by_name, walk->name);
        return holders && try_each(walk, source, holders);
    }

    vec_each (entry, &path->entries)
        if (try_each(walk, source, with_subdirectories(walk->process, *entry)))
            return true;
    return false;
}

static candidate_vec search(struct process *process, const struct object *requester, const char *name,
                            enum extent extent)
{
    struct walk walk = {
        .process = process,
        .requester = requester ? requester : process->program,
        .name = name,
        .extent = extent,
    };

    if (strchr(name, '/')) {
        const char *path = expand_tokens(process, walk.requester, name);
        (void)try_path(&walk, &(struct source){.route = ROUTE_PATH},
                       path_join(process->image->working_directory, path));
        return walk.found;
    }

    source_vec sources = sources_for(process, walk.requester);
    vec_each (source, &sources) {
        bool is_over = source->path ? try_directories(&walk, source) : try_cache(&walk, source);
        if (is_over)
            break;
    }
    return walk.found;
}

struct candidate search_first(struct process *process, const struct object *requester, const char *name)
{
    candidate_vec candidates = search(process, requester, name, STOP_AT_FIRST);

    return candidates.count ? candidates.items[0] : (struct candidate){0};
}

bool search_finds(struct process *process, const struct object *requester, const char *name)
{
    return process_loaded(process, name) || search_first(process, requester, name).binary;
}

const char *search_newest_soname(struct process *process, const struct object *caller, const char *stem)
{
    static const char *const suffixes[] = {"14", "13", "12", "11.2", "11.0", "11", "10.2", "10.1", "10.0",
                                           "10", "9",  "8",  "7",    "3",    "2",  "1",    "0"};

    array_each (suffix, suffixes) {
        const char *soname = text_format("lib%s.so.%s", stem, *suffix);
        if (search_finds(process, caller, soname))
            return soname;
    }
    return NULL;
}

candidate_vec search_all(struct process *process, const struct object *requester, const char *name)
{
    return search(process, requester, name, GO_TO_THE_END);
}

/* NULL if there is nothing to show. */
static const char *describe_source(struct process *process, const struct source *source)
{
    enum { MAX_SHOWN = 16 };
    const char *title =
        candidate_route_text(&(struct candidate){.route = source->route, .route_owner = source->owner});
    string_vec shown = {0};

    if (source->route == ROUTE_CACHE)
        return title;

    vec_each (entry, &source->path->entries) {
        const char *directory = image_directory(process->image, *entry);

        /* Wheels list many relative places that exist in other layouts only. */
        if (directory || !strstr(*entry, ".."))
            strings_add_once(&shown, text_or(directory, *entry));
        if (shown.count == MAX_SHOWN)
            return text_format("%s: %s ...", title, text_join(&shown, ":"));
    }

    if (!shown.count)
        return NULL;
    return text_format("%s: %s", title, text_join(&shown, ":"));
}

string_vec search_places(struct process *process, const struct object *requester, const char *name)
{
    string_vec lines = {0};
    if (strchr(name, '/'))
        return lines;

    source_vec sources = sources_for(process, requester ? requester : process->program);
    vec_each (source, &sources) {
        const char *line = describe_source(process, source);
        if (line)
            vec_push(&lines, line);
    }
    return lines;
}
