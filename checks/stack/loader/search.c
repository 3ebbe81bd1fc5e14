#include "stack/loader/search.h"

#include "base/path.h"

#include <ctype.h>
#include <elf.h>

/* One source of directories. */
struct leg {
    enum route route;
    const struct object *owner;
    struct search_path *path; /* NULL for the cache */
};

typedef VEC(struct leg) leg_vec;

/* The length of $NAME or ${NAME} at TEXT, or 0. */
static size_t token_length(const char *text, const char *name)
{
    size_t length = strlen(name);
    if (text[1] == '{')
        return text_starts_with(text + 2, name) && text[2 + length] == '}' ? length + 3 : 0;
    if (!text_starts_with(text + 1, name))
        return 0;
    return isalnum((unsigned char)text[1 + length]) || text[1 + length] == '_' ? 0 : length + 1;
}

static const char *expand_tokens(const struct process *process, const struct object *owner, const char *text)
{
    struct buffer out = {0};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        size_t length;
        const char *value = (length = token_length(dollar, "ORIGIN"))     ? owner->origin
                            : (length = token_length(dollar, "LIB"))      ? process->glibc->lib_token
                            : (length = token_length(dollar, "PLATFORM")) ? glibc_platform(process->glibc)
                                                                          : "$";
        buffer_append(&out, text, (size_t)(dollar - text));
        buffer_append(&out, value, strlen(value));
        text = dollar + (length ? length : 1);
    }
    buffer_append(&out, text, strlen(text));
    return out.data;
}

string_vec search_expand(const struct process *process, const struct object *owner, const char *list,
                         const char *separators)
{
    string_vec entries = text_split(list && *list ? list : NULL, separators);
    vec_each (entry, &entries)
        *entry = **entry ? expand_tokens(process, owner, *entry) : ".";
    return entries;
}

static struct search_path *own_directories(const struct process *process, const struct object *object)
{
    if (!object->search_path) {
        const char *list = object->elf->runpath ? object->elf->runpath : object->elf->rpath;
        struct search_path path = {.entries = search_expand(process, object, list, ":")};
        ((struct object *)object)->search_path = arena_copy(&path, sizeof path);
    }
    return object->search_path;
}

static leg_vec legs_for(struct process *process, const struct object *requester)
{
    leg_vec legs = {0};
    if (!requester->elf->runpath) {
        for (const struct object *owner = requester; owner && owner != process->program;
             owner = owner->parent)
            if (owner->elf->rpath)
                vec_push(&legs, (struct leg){ROUTE_RPATH, owner, own_directories(process, owner)});
        if (process->program->elf->rpath)
            vec_push(&legs,
                     (struct leg){ROUTE_RPATH, process->program, own_directories(process, process->program)});
    }
    vec_push(&legs, (struct leg){ROUTE_WHEEL, NULL, &process->preloaded_path});
    vec_push(&legs, (struct leg){ROUTE_LIBRARY_PATH, NULL, &process->library_path});
    if (requester->elf->runpath)
        vec_push(&legs, (struct leg){ROUTE_RUNPATH, requester, own_directories(process, requester)});
    vec_push(&legs, (struct leg){ROUTE_CACHE, NULL, NULL});
    if (!requester->elf->skips_default_directories)
        vec_push(&legs, (struct leg){ROUTE_DEFAULT, NULL, &process->default_path});
    return legs;
}

static void add_if_directory(struct process *process, string_vec *directories, const char *base,
                             const char *below)
{
    const char *directory = image_directory(process->image, path_join(base, below));
    if (directory)
        strings_add_once(directories, directory);
}

/* What one search path entry stands for: its processor-specific subdirectories that exist, then itself. */
static const string_vec *with_subdirectories(struct process *process, const char *entry)
{
    static const char *const legacy[] = {"tls/haswell", "tls/x86_64", "tls/aarch64", "tls",
                                         "haswell",     "x86_64",     "aarch64"};
    string_vec *directories = map_get(&process->expanded_directories, entry);
    if (directories)
        return directories;
    directories = arena_new(string_vec);
    map_put(&process->expanded_directories, entry, directories);
    const struct glibc *glibc = process->glibc;
    const char *base = image_directory(process->image, entry);
    if (!base)
        return directories;
    if (image_directory(process->image, path_join(base, "glibc-hwcaps"))) {
        string_vec levels = glibc_hwcaps(glibc);
        vec_each (level, &levels)
            add_if_directory(process, directories, base, path_join("glibc-hwcaps", *level));
    }
    for (size_t i = 0; glibc->has_legacy_hwcaps && i < array_count(legacy); i++) {
        const char *platform = path_name(legacy[i]);
        if (image_directory(process->image, path_join(base, text_until(legacy[i], "/"))) &&
            (text_is_one_of(platform, glibc->machine == EM_X86_64 ? "tls x86_64" : "tls") ||
             text_equal(platform, glibc_platform(glibc))))
            add_if_directory(process, directories, base, legacy[i]);
    }
    vec_push(directories, base);
    return directories;
}

static bool in_default_directory(const struct glibc *glibc, const char *path)
{
    vec_each (directory, &glibc->default_directories)
        if (path_is_under(path, *directory))
            return true;
    return false;
}

/* The cache's entries for NAME, best first. */
static string_vec cached_paths(struct process *process, const char *name)
{
    string_vec paths = {0}, levels = {0};
    const struct ldcache_entry *first = map_get(&image_cache(process->image)->first_by_name, name);
    for (const struct ldcache_entry *entry = first; entry && !levels.count; entry = entry->next)
        if (entry->hwcaps)
            levels = glibc_hwcaps(process->glibc);
    vec_push(&levels, NULL);
    vec_each (level, &levels)
        for (const struct ldcache_entry *entry = first; entry; entry = entry->next)
            if (text_equal(entry->hwcaps, *level) && ldcache_entry_suits(entry, process->glibc->machine))
                vec_push(&paths, entry->path);
    return paths;
}

struct walk {
    struct process *process;
    bool to_the_end;
    candidate_vec found;
};

/* Returns whether the walk is over. */
static bool try_path(struct walk *walk, const struct leg *leg, const char *path)
{
    struct binary *binary = image_binary(walk->process->image, path);
    if (!binary || binary->elf->state == ELF_OTHER_CLASS ||
        (binary->elf->machine && binary->elf->machine != walk->process->glibc->machine))
        return false;
    vec_push(&walk->found, (struct candidate){binary, path, leg->route, leg->owner});
    return !walk->to_the_end;
}

static bool try_cache(struct walk *walk, const struct leg *leg, const struct object *requester,
                      const char *name)
{
    string_vec paths = cached_paths(walk->process, name);
    if (!walk->to_the_end && paths.count > 1)
        paths.count = 1; /* If the first entry is stale, the loader does not try the second. */
    vec_each (path, &paths)
        if (!(requester->elf->skips_default_directories &&
              in_default_directory(walk->process->glibc, *path)) &&
            try_path(walk, leg, *path))
            return true;
    return false;
}

static bool try_each(struct walk *walk, const struct leg *leg, const string_vec *directories,
                     const char *name)
{
    vec_each (directory, directories)
        if (try_path(walk, leg, path_join(*directory, name)))
            return true;
    return false;
}

/* NULL if a directory can be searched but not listed. */
static struct map *index_by_name(struct process *process, const string_vec *entries)
{
    struct map *index = arena_new(struct map);
    vec_each (entry, entries) {
        const string_vec *directories = with_subdirectories(process, *entry);
        vec_each (directory, directories) {
            string_vec names = file_list(&process->image->root, *directory, "*");
            if (!names.count && !file_list(&process->image->root, *directory, ".").count)
                return NULL;
            vec_each (name, &names) {
                if (!map_get(index, *name))
                    map_put(index, *name, arena_new(string_vec));
                vec_push((string_vec *)map_get(index, *name), *directory);
            }
        }
    }
    return index;
}

/* Trying every directory for every library takes their product in time, so a long path is listed once. */
static bool try_directories(struct walk *walk, const struct leg *leg, const char *name)
{
    enum { LONG_PATH = 16, SEARCHED_OFTEN = 8 };
    struct search_path *path = leg->path;
    if (++path->searches == SEARCHED_OFTEN && path->entries.count >= LONG_PATH)
        path->directories_by_name = index_by_name(walk->process, &path->entries);
    if (path->directories_by_name && *name != '.') {
        const string_vec *holders = map_get(path->directories_by_name, name);
        return holders && try_each(walk, leg, holders, name);
    }
    vec_each (entry, &path->entries)
        if (try_each(walk, leg, with_subdirectories(walk->process, *entry), name))
            return true;
    return false;
}

static candidate_vec search(struct process *process, const struct object *requester, const char *name,
                            bool to_the_end)
{
    struct walk walk = {.process = process, .to_the_end = to_the_end};
    requester = requester ? requester : process->program;
    if (strchr(name, '/')) {
        const char *path =
            path_join(process->image->working_directory, expand_tokens(process, requester, name));
        try_path(&walk, &(struct leg){.route = ROUTE_PATH}, path);
        return walk.found;
    }
    leg_vec legs = legs_for(process, requester);
    vec_each (leg, &legs)
        if (leg->path ? try_directories(&walk, leg, name) : try_cache(&walk, leg, requester, name))
            break;
    return walk.found;
}

bool search_first(struct process *process, const struct object *requester, const char *name,
                  struct candidate *found)
{
    candidate_vec candidates = search(process, requester, name, false);
    if (candidates.count)
        *found = candidates.items[0];
    return candidates.count;
}

candidate_vec search_all(struct process *process, const struct object *requester, const char *name)
{
    return search(process, requester, name, true);
}

string_vec search_places(struct process *process, const struct object *requester, const char *name)
{
    enum { MAX_SHOWN = 16 };
    string_vec lines = {0};
    if (strchr(name, '/'))
        return lines;
    leg_vec legs = legs_for(process, requester ? requester : process->program);
    vec_each (leg, &legs) {
        const char *source =
            candidate_route_text(&(struct candidate){.route = leg->route, .route_owner = leg->owner});
        if (!leg->path) {
            vec_push(&lines, source);
            continue;
        }
        string_vec shown = {0};
        vec_each (entry, &leg->path->entries) {
            const char *directory = image_directory(process->image, *entry);
            if (shown.count < MAX_SHOWN && (directory || !strstr(*entry, "..")))
                strings_add_once(&shown, directory ? directory : *entry);
        }
        if (shown.count)
            vec_push(&lines, text_format("%s: %s%s", source, text_join(&shown, ":"),
                                         shown.count < MAX_SHOWN ? "" : " ..."));
    }
    return lines;
}
