#include "job/python/python.h"

#include "base/path.h"
#include "base/quantity.h"
#include "known/packages.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static const size_t max_metadata_size = 128 * KIB; /* Its headers come first, and then the README. */
static const size_t max_record_size = 16 * MIB;

char *passing_text(const struct root *root, const char *path, size_t limit, size_t *size)
{
    static char *text;
    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(root, path, &status, &extent))
        return NULL;

    size_t wanted = MIN((size_t)extent.size, limit);
    free(text);
    text = calloc(wanted + 1, 1);
    bool was_read = text && pread(extent.fd, text, wanted, (off_t)extent.offset) == (ssize_t)wanted;
    (void)close(extent.fd);

    if (size)
        *size = (size_t)extent.size;
    return was_read ? text : NULL;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + strspn(line, "\n");
}

static char *read_record(struct image *image, const struct distribution *distribution)
{
    return passing_text(&image->root, path_join(distribution->directory, "RECORD"), max_record_size, NULL);
}

string_vec distribution_compiled_files(struct image *image, const struct distribution *distribution)
{
    string_vec paths = {0};
    char *record = read_record(image, distribution);

    for (const char *mark = record; mark && (mark = strstr(mark, ".so")); mark = next_line(mark)) {
        const char *line = mark;
        while (line > record && line[-1] != '\n')
            line--;

        char following = mark[strlen(".so")];
        if (following == ',' || following == '.')
            vec_push(&paths, path_join(distribution->site, text_until(line, ",\n")));
    }
    return paths;
}

/* Only setuptools writes top_level.txt. For the others, each path in RECORD starts with such a name. */
static string_vec read_packages(struct image *image, const struct distribution *distribution)
{
    const char *list = file_text(&image->root, path_join(distribution->directory, "top_level.txt"));
    string_vec packages = text_words(list, "\r\n");
    if (packages.count)
        return packages;

    char *record = read_record(image, distribution);
    const char *previous = "";
    struct map seen = {0};

    for (const char *line = record; line && *line; line = next_line(line)) {
        size_t length = strcspn(line, "/.,-\n");
        bool is_code = line[length] == '/' || text_starts_with(line + length, ".py,") ||
                       text_starts_with(line + length, ".cpython-") ||
                       text_starts_with(line + length, ".abi3.so");
        if (!length || !is_code || (strlen(previous) == length && strncmp(previous, line, length) == 0))
            continue;

        previous = text_slice(line, length);
        if (map_add(&seen, previous, previous))
            vec_push(&packages, previous);
    }
    return packages;
}

static void read_dependencies(struct image *image, struct distribution *distribution)
{
    static const char header[] = "\nRequires-Dist:";
    char *metadata =
        passing_text(&image->root, path_join(distribution->directory, "METADATA"), max_metadata_size, NULL);
    if (!metadata)
        return;

    char *description = strstr(metadata, "\n\n");
    if (description)
        *description = '\0';

    for (const char *rest = metadata; (rest = text_after(rest, header));) {
        struct dependency dependency;
        if (dependency_parse(text_until(rest, "\r\n"), &dependency))
            vec_push(&distribution->dependencies, dependency);
    }
}

static struct distribution *read_distribution(struct image *image, const char *site, const char *record)
{
    const char *version = text_after(record, "-");
    struct distribution *distribution = arena_new(struct distribution);
    *distribution = (struct distribution){
        .name = project_key(text_until(record, "-")),
        .version = text_slice(version, strlen(version) - strlen(".dist-info")),
        .site = site,
        .directory = path_join(site, record),
    };

    distribution->packages = read_packages(image, distribution);
    read_dependencies(image, distribution);

    if (distribution_has_variants(distribution->name))
        distribution->libraries = distribution_compiled_files(image, distribution);
    return distribution;
}

static void add(struct distributions *installed, struct distribution *distribution)
{
    vec_push(&installed->all, distribution);
    (void)map_add(&installed->by_name, distribution->name, distribution);

    vec_each (package, &distribution->packages) {
        distribution_vec *owners = map_get(&installed->by_package, *package);
        if (!owners) {
            owners = arena_new(distribution_vec);
            map_put(&installed->by_package, *package, owners);
        }
        vec_push(owners, distribution);
    }
}

/* Adds to CHANGED the distributions of which DISTRIBUTION asks an extra that nothing asked before. */
static void activate(struct distributions *installed, struct distribution *distribution,
                     struct version python, distribution_vec *changed)
{
    vec_each (dependency, &distribution->dependencies) {
        struct distribution *needed = map_get(&installed->by_name, dependency->name);
        if (dependency->is_active || !marker_holds(dependency->marker, python, &distribution->extras))
            continue;

        dependency->is_active = true;
        if (!needed || !dependency->extras.count)
            continue;

        vec_each (extra, &dependency->extras)
            strings_add_once(&needed->extras, *extra);
        vec_push(changed, needed);
    }
}

/* NAME-VERSION-py3.11.egg-info, or NAME.egg-info with the version in its PKG-INFO. */
static void add_egg(struct distributions *installed, struct image *image, const char *site, const char *file)
{
    string_vec fields = text_split(text_slice(file, strlen(file) - strlen(".egg-info")), "-");
    struct distribution egg = {
        .name = project_key(fields.items[0]), .site = site, .directory = path_join(site, file)};

    if (fields.count > 1) {
        egg.version = fields.items[1];
    } else {
        const char *metadata = file_head(&image->root, path_join(egg.directory, "PKG-INFO"), KIB);
        egg.version = text_or(text_until(text_after(metadata, "\nVersion: "), "\r\n"), "");
    }

    (void)map_add(&installed->eggs_by_name, egg.name, arena_copy(&egg, sizeof egg));
}

void python_read_distributions(struct python *python)
{
    struct distributions *installed = &python->installed;
    vec_each (entry, &python->sys_path.entries) {
        vec_each (record, &(*entry)->records)
            add(installed, read_distribution(python->image, (*entry)->directory, *record));
        vec_each (egg, &(*entry)->eggs)
            add_egg(installed, python->image, (*entry)->directory, *egg);
    }

    distribution_vec changed = {0};
    vec_each (distribution, &installed->all)
        activate(installed, *distribution, python->version, &changed);
    for (size_t i = 0; i < changed.count; i++)
        activate(installed, changed.items[i], python->version, &changed);
}

const struct distribution *distribution_named(const struct distributions *installed, const char *name)
{
    return map_get(&installed->by_name, name);
}

const struct distribution *distribution_or_egg(const struct distributions *installed, const char *project)
{
    const struct distribution *wheel = distribution_named(installed, project_key(project));
    return wheel ? wheel : map_get(&installed->eggs_by_name, project_key(project));
}

const struct distribution *distribution_meeting(const struct distributions *installed,
                                                const char *requirement)
{
    struct dependency wanted;
    if (!dependency_parse(requirement, &wanted))
        return NULL;

    const struct distribution *found = distribution_named(installed, wanted.name);
    return found && specifier_admits(wanted.specifier, found->version) ? found : NULL;
}

distribution_vec distributions_of_package(const struct distributions *installed, const char *package)
{
    const distribution_vec *owners = map_get(&installed->by_package, package);
    if (!owners)
        return (distribution_vec){0};
    return *owners;
}

const struct dependency *package_dependency(const struct distributions *installed, const char *package,
                                            const char *name)
{
    distribution_vec owners = distributions_of_package(installed, package);
    const struct dependency *found = NULL;

    vec_each (owner, &owners)
        vec_each (dependency, &(*owner)->dependencies)
            if (text_equal(dependency->name, name) && (!found || dependency->is_active))
                found = dependency;
    return found;
}

const struct distribution *distribution_of_library(const struct distributions *installed, const char *path)
{
    /* A wheel's RPATH leads to another wheel through `..`, and a RECORD has the direct path. */
    const char *plain = path_clean(path);

    vec_each (distribution, &installed->all)
        if (strings_contain(&(*distribution)->libraries, plain))
            return *distribution;
    return NULL;
}

bool distribution_lists(const struct distribution *asker, const struct distribution *wanted)
{
    vec_each (dependency, &asker->dependencies)
        if (text_equal(dependency->name, wanted->name))
            return true;
    return false;
}

const char *distribution_title(const struct distribution *distribution)
{
    return project_title(distribution->name);
}

const char *distribution_pin(const struct distribution *distribution)
{
    return text_format("%s==%s", distribution_title(distribution),
                       release_without_label(distribution->version));
}

/* What the records say about the GPU packages, against what is on the disk. */

static bool is_damaged(const wheel_damage_vec *damage, const struct distribution *distribution)
{
    vec_each (known, damage)
        if (known->owner == distribution || known->other_owner == distribution)
            return true;
    return false;
}

static wheel_damage_vec find_overlaps(const struct python *python)
{
    wheel_damage_vec damage = {0};
    struct map owners = {0};

    vec_each (each, &python->installed.all) {
        struct distribution *owner = *each;
        vec_each (path, &owner->libraries) {
            const struct distribution *other = map_get(&owners, *path);
            map_put(&owners, *path, owner);
            if (other && other != owner && !is_damaged(&damage, owner))
                vec_push(&damage, (struct wheel_damage){.owner = owner, .other_owner = other, .path = *path});
        }
    }
    return damage;
}

wheel_damage_vec wheels_find_damage(const struct python *python)
{
    wheel_damage_vec damage = find_overlaps(python);

    vec_each (owner, &python->installed.all)
        vec_each (path, &(*owner)->libraries)
            if (!is_damaged(&damage, *owner) && !file_exists(&python->image->root, *path))
                vec_push(&damage, (struct wheel_damage){.owner = *owner, .path = *path});
    return damage;
}
