#include "image/loader/image.h"

#include "base/mapping.h"
#include "base/path.h"

#include <errno.h>
#include <unistd.h>

/* In a map, its address marks a path that is known to hold nothing. */
static char nothing;

static void *remember(struct map *map, const char *path, void *answer)
{
    if (answer)
        map_put(map, path, answer);
    else
        map_put(map, path, &nothing);
    return answer;
}

struct image *image_new(struct root root, const char *working_directory)
{
    struct image *image = arena_new(struct image);

    image->root = root;
    image->working_directory = working_directory;
    image->base = image;
    return image;
}

struct image *image_at(struct image *image, const char *working_directory)
{
    if (text_equal(working_directory, image->working_directory))
        return image;

    struct image *view = image_new(image->root, working_directory);
    view->base = image->base;
    return view;
}

void image_give_up(struct image *image, const char *why)
{
    if (!image->base->unreadable)
        image->base->unreadable = why;
}

static struct binary *new_binary(const struct elf *elf, const char *identity)
{
    return arena_copy(&(struct binary){.elf = elf, .identity = identity}, sizeof(struct binary));
}

static struct binary *not_a_file(const char *path, const char *why)
{
    struct elf elf = {.state = ELF_INVALID, .why_invalid = why};
    return new_binary(arena_copy(&elf, sizeof elf), path);
}

/* What the loader would make of a path that we failed to open or map, with this errno. */
static struct binary *after_failure(struct image *image, const char *path, int cause)
{
    if (cause == EISDIR)
        return not_a_file(path, "it is a directory");
    if (cause == EINVAL)
        return not_a_file(path, "it is not a regular file");

    bool is_absent = cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == ENAMETOOLONG;
    bool is_closed_to_the_job = cause == EACCES && root_denies_the_job(&image->root);
    if (!is_absent && !is_closed_to_the_job)
        image_give_up(image, text_format("cannot read %s: %s", path, strerror(cause)));
    return NULL;
}

static struct binary *map_binary(struct image *image, const char *path, const struct stat *status,
                                 struct file_extent extent)
{
    const char *identity = text_format("%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    struct binary *binary = map_get(&image->binaries_by_identity, identity);
    if (binary)
        return binary;

    struct reader bytes;
    if (!mapping_open_extent(extent, &bytes))
        return after_failure(image, path, errno);

    binary = new_binary(elf_parse(bytes), identity);
    map_put(&image->binaries_by_identity, identity, binary);
    return binary;
}

static struct binary *open_binary(struct image *image, const char *path)
{
    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(&image->root, path, &status, &extent))
        return after_failure(image, path, errno);

    struct binary *binary = map_binary(image, path, &status, extent);
    (void)close(extent.fd);
    return binary;
}

struct binary *image_binary(struct image *image, const char *path)
{
    struct image *base = image->base;
    void *known = map_get(&base->binaries_by_path, path);

    if (known == &nothing)
        return NULL;
    if (known)
        return known;
    return remember(&base->binaries_by_path, path, open_binary(base, path));
}

static bool is_plain(const char *path)
{
    return !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") &&
           !text_ends_with(path, "/.") && !text_ends_with(path, "/..");
}

static const char *find_directory(struct image *image, const char *given)
{
    const char *path = path_join(image->working_directory, given);
    if (!file_is_directory(&image->root, path))
        return NULL;

    if (!is_plain(path))
        return file_real_path(&image->root, path);
    if (text_ends_with(path, "/"))
        return path_directory(path);
    return path;
}

const char *image_directory(struct image *image, const char *path)
{
    const char *known = map_get(&image->directories, path);

    if (known == &nothing)
        return NULL;
    if (known)
        return known;
    return remember(&image->directories, path, (char *)find_directory(image, path));
}

string_vec image_glob(struct image *image, const char *directory, const char *pattern)
{
    string_vec paths = file_glob(&image->root, directory, pattern);

    vec_each (path, &paths) {
        const char *holder = image_directory(image, path_directory(*path));
        if (holder)
            *path = path_join(holder, path_name(*path));
    }
    return paths;
}

struct reader image_cache(struct image *image)
{
    const struct binary *file = image_binary(image, "/etc/ld.so.cache");
    if (!file)
        return (struct reader){0};
    return file->elf->bytes;
}
