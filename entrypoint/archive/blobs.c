#include "archive/blobs.h"

#include "archive/excerpt.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/user_file.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_INDEX_SIZE = 192 * MIB, MAX_JSON_SIZE = 8 * MIB, HEAD_SIZE = 512 };

struct recorded_entry {
    struct tar_entry entry;
    struct recorded_entry *next;
};

struct recorded_layer {
    struct recorded_entry *first;
    const char *failure; /* It matters only if the chosen image uses this layer. */
};

static bool index_fits(const struct blobs *blobs, struct error *error)
{
    if (arena_size() - blobs->arena_size_at_start <= MAX_INDEX_SIZE)
        return true;
    return error_set(error, "it holds so many files that their index passes the limit of %s",
                     size_text(MAX_INDEX_SIZE));
}

static bool add_to_tree(struct blobs *blobs, struct overlay *overlay, const struct tar_entry *entry,
                        struct error *error)
{
    return overlay_apply(overlay, entry, error) && index_fits(blobs, error);
}

static bool read_into_tree(struct blobs *blobs, struct tar *tar, struct overlay *overlay, struct error *error)
{
    struct tar_entry entry;
    while (tar_next(tar, &entry)) {
        excerpt_keep(tar, &entry, &blobs->spool);
        if (!add_to_tree(blobs, overlay, &entry, error))
            tar_fail(tar, "%s", error->message);
    }
    return tar_close(tar, error);
}

static struct recorded_entry *record_entry(struct tar_entry entry)
{
    struct recorded_entry *recorded = arena_new(struct recorded_entry);
    recorded->entry = entry;
    recorded->entry.path = text_format("%s", entry.path);
    if (entry.link_target)
        recorded->entry.link_target = text_format("%s", entry.link_target);
    return recorded;
}

static struct recorded_layer *record_layer(struct blobs *blobs, struct tar *tar)
{
    struct recorded_layer *layer = arena_new(struct recorded_layer);
    struct recorded_entry **end = &layer->first;
    struct error error;

    struct tar_entry entry;
    while (tar_next(tar, &entry)) {
        excerpt_keep(tar, &entry, &blobs->spool);
        *end = record_entry(entry);
        end = &(*end)->next;
        if (!index_fits(blobs, &error))
            tar_fail(tar, "%s", error.message);
    }

    if (!tar_close(tar, &error))
        layer->failure = error.message;
    return layer;
}

/* A blob may have several names, through links, but it has only one inode. */
static const char *inode_key(uint64_t inode)
{
    return text_format("%ju", (uintmax_t)inode);
}

static bool read_once(struct blobs *blobs, struct tar *tar, struct overlay *files, struct error *error)
{
    struct tar_entry entry;
    while (tar_next(tar, &entry)) {
        struct recorded_layer *layer = NULL;
        if (entry.size && looks_like_tar(tar_peek(tar, HEAD_SIZE))) {
            layer = record_layer(blobs, tar_open_source(tar_file_source(tar)));
            entry.has_extent = true;
            entry.extent = (struct file_extent){.fd = spool_descriptor(&blobs->spool)};
        }

        excerpt_keep(tar, &entry, &blobs->spool);
        if (!add_to_tree(blobs, files, &entry, error))
            tar_fail(tar, "%s", error->message);
        if (layer)
            map_put(&blobs->recorded_layers, inode_key(files->last_inode), layer);
    }
    return tar_close(tar, error);
}

static ssize_t read_descriptor(void *context, void *buffer, size_t size, struct error *error)
{
    const int *fd = context;
    ssize_t got = user_file_read(*fd, buffer, size);
    if (got < 0)
        error->message = text_format("%s", strerror(errno));
    return got;
}

static bool read_tar(struct blobs *blobs, int fd, const struct stat *status, struct overlay *files,
                     struct error *error)
{
    struct file_extent whole = {.fd = fd, .size = (uint64_t)status->st_size};
    if (S_ISREG(status->st_mode) && tar_is_plain(whole))
        return read_into_tree(blobs, tar_open_extent(whole), files, error);

    struct stream_source source = {.read = read_descriptor, .context = &fd};
    return read_once(blobs, tar_open_source(source), files, error);
}

bool blobs_open(struct blobs *blobs, const char *path, const char *temporary_directory, struct error *error)
{
    *blobs = (struct blobs){
        .root = own_root,
        .directory = path,
        .spool = {.directory = temporary_directory},
        .arena_size_at_start = arena_size(),
    };
    if (!text_equal(path, "-") && file_is_directory(&own_root, path))
        return true;

    /* The descriptor stays open, since the image's files are read through it. */
    struct stat status;
    int fd = user_file_open(path);
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, "%s", strerror(errno));

    struct overlay files = overlay_new();
    overlay_begin_layer(&files);
    blobs->root = (struct root){.directory = path, .tree = files.top};
    blobs->directory = "/";
    return read_tar(blobs, fd, &status, &files, error) && spool_finish(&blobs->spool, error);
}

/* A manifest cannot name a file outside the archive. Links that the user made in a directory are followed. */
static const char *path_of(const struct blobs *blobs, const char *name)
{
    const char *path = blobs->directory;
    string_vec components = text_words(name, "/");
    vec_each (component, &components)
        if (!text_equal(*component, ".."))
            path = path_join(path, *component);
    return path;
}

bool blobs_explain_absence(const char *name, struct error *error)
{
    return error_set(error, "it lacks %s, so it is cut short or was saved in part", name);
}

static bool cannot_read(const char *name, struct error *error)
{
    if (errno == ENOENT)
        return blobs_explain_absence(name, error);
    return error_set(error, "cannot read its %s: %s", name, strerror(errno));
}

bool blobs_have(const struct blobs *blobs, const char *name)
{
    return file_exists(&blobs->root, path_of(blobs, name));
}

bool blobs_check_size(const struct blobs *blobs, const char *name, uint64_t size, struct error *error)
{
    struct stat status;
    if (!file_stat(&blobs->root, path_of(blobs, name), &status))
        return cannot_read(name, error);
    if ((uint64_t)status.st_size != size)
        return error_set(error, "its %s is cut short or corrupt: it has %jd bytes, and the manifest says %ju",
                         name, (intmax_t)status.st_size, (uintmax_t)size);
    return true;
}

static bool read_text(const struct blobs *blobs, const char *name, const char **text, struct error *error)
{
    const char *path = path_of(blobs, name);
    struct stat status;
    if (file_stat(&blobs->root, path, &status) && status.st_size > MAX_JSON_SIZE)
        return error_set(error, "its %s is larger than the limit of %s", name, size_text(MAX_JSON_SIZE));

    *text = file_head(&blobs->root, path, MAX_JSON_SIZE);
    if (!*text)
        return cannot_read(name, error);
    return index_fits(blobs, error);
}

json_t *blobs_read_json(const struct blobs *blobs, const char *name, struct error *error)
{
    const char *text = NULL;
    if (!read_text(blobs, name, &text, error))
        return NULL;

    json_error_t syntax;
    json_t *document = json_loads(text, 0, &syntax);
    if (!document)
        error->message = text_format("its %s is corrupt: it is not JSON (%s)", name, syntax.text);
    return document;
}

static bool replay(struct blobs *blobs, const struct recorded_layer *layer, struct overlay *overlay,
                   struct error *error)
{
    if (layer->failure)
        return error_set(error, "%s", layer->failure);

    for (const struct recorded_entry *each = layer->first; each; each = each->next)
        if (!add_to_tree(blobs, overlay, &each->entry, error))
            return false;
    return true;
}

static bool apply(struct blobs *blobs, const struct stat *status, struct file_extent extent,
                  struct overlay *overlay, struct error *error)
{
    const struct recorded_layer *recorded = map_get(&blobs->recorded_layers, inode_key(status->st_ino));
    if (recorded)
        return replay(blobs, recorded, overlay, error);
    if (extent.size != (uint64_t)status->st_size)
        return error_set(error, "it is not a tar file");
    return read_into_tree(blobs, tar_open_extent(extent), overlay, error);
}

bool blobs_apply_layer(struct blobs *blobs, const char *name, struct overlay *overlay, struct error *error)
{
    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(&blobs->root, path_of(blobs, name), &status, &extent))
        return cannot_read(name, error);

    overlay_begin_layer(overlay);
    struct error cause;
    bool was_applied = apply(blobs, &status, extent, overlay, &cause);

    /* A plain layer's files are read through its descriptor later. */
    if (!was_applied || !tar_is_plain(extent))
        (void)close(extent.fd);

    if (!spool_finish(&blobs->spool, error))
        return false;
    if (!was_applied)
        return error_set(error, "layer %u (%s): %s", overlay->layer, name, cause.message);
    return true;
}
