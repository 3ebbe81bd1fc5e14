#include "stack/loader/image.h"

#include "base/mapping.h"
#include "base/path.h"

#include <errno.h>
#include <unistd.h>

static char nothing; /* marks a path that is known to hold nothing */

struct image *image_new(struct root root, const char *working_directory)
{
    struct image *image = arena_new(struct image);
    image->root = root;
    image->working_directory = working_directory;
    return image;
}

static struct binary *not_a_file(const char *path, const char *why)
{
    struct elf elf = {.state = ELF_INVALID, .why_invalid = why};
    return arena_copy(&(struct binary){.elf = arena_copy(&elf, sizeof elf), .identity = path},
                      sizeof(struct binary));
}

static struct binary *unopened(struct image *image, const char *path)
{
    if (errno == EISDIR || errno == EINVAL)
        return not_a_file(path, errno == EISDIR ? "it is a directory" : "it is not a regular file");
    bool absent = errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG;
    /* In an unpacked image, our permissions say nothing about the job's. */
    if (!absent && (errno != EACCES || image->root.directory) && !image->unreadable)
        image->unreadable = text_format("cannot read %s: %s", path, strerror(errno));
    return NULL;
}

static struct binary *open_binary(struct image *image, const char *path)
{
    struct stat status;
    int fd = file_open(&image->root, path, &status);
    if (fd < 0)
        return unopened(image, path);
    const char *identity = text_format("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    struct binary *binary = map_get(&image->binaries_by_identity, identity);
    struct reader bytes;
    if (!binary && mapping_open(fd, (uint64_t)status.st_size, &bytes)) {
        binary = arena_copy(&(struct binary){.elf = elf_parse(bytes), .identity = identity}, sizeof *binary);
        map_put(&image->binaries_by_identity, identity, binary);
    } else if (!binary) {
        unopened(image, path);
    }
    close(fd);
    return binary;
}

struct binary *image_binary(struct image *image, const char *path)
{
    void *known = map_get(&image->binaries_by_path, path);
    if (!known) {
        known = open_binary(image, path);
        map_put(&image->binaries_by_path, path, known ? known : &nothing);
    }
    return known == &nothing ? NULL : known;
}

static const char *find_directory(const struct image *image, const char *given)
{
    const char *path = path_join(image->working_directory, given);
    if (!file_is_directory(&image->root, path))
        return NULL;
    if (strstr(path, "/.") || strstr(path, "//"))
        return file_real_path(&image->root, path);
    return text_ends_with(path, "/") ? path_directory(path) : path;
}

const char *image_directory(struct image *image, const char *path)
{
    const char *known = map_get(&image->directories, path);
    if (!known) {
        known = find_directory(image, path);
        map_put(&image->directories, path, known ? (char *)known : &nothing);
    }
    return known == &nothing ? NULL : known;
}

const struct ldcache *image_cache(struct image *image)
{
    if (!image->cache) {
        const struct binary *file = image_binary(image, "/etc/ld.so.cache");
        struct ldcache cache = ldcache_parse(file ? file->elf->bytes : (struct reader){0});
        image->cache = arena_copy(&cache, sizeof cache);
    }
    return image->cache;
}
