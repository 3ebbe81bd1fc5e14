#include "archive/archive.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/user_file.h"
#include "io/print.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_JSON_SIZE = 8 * MIB, HEAD_SIZE = 512 };
/* Each takes memory for its decoder, and room for the binary that it is reading. */
enum { MAX_LAYERS_AT_ONCE = 4 };

/* A blob may have several names, through links, but it has only one inode. */
static const char *identity_of(dev_t device, ino_t inode)
{
    return text_format("%ju:%ju", (uintmax_t)device, (uintmax_t)inode);
}

/* Opening. */

static bool read_once(struct blobs *blobs, struct tar *tar, struct error *error)
{
    struct tar_entry entry;
    while (tar_next(tar, &entry)) {
        struct recorded_layer *layer = NULL;
        if (entry.size && looks_like_tar(tar_peek(tar, HEAD_SIZE))) {
            layer = arena_new(struct recorded_layer);
            *layer = layer_record(tar_open_source(tar_file_source(tar)), &blobs->spool);
            entry.has_extent = true;
            entry.extent = (struct file_extent){.fd = spool_descriptor(&blobs->spool)};
        }

        excerpt_keep(tar, &entry, &blobs->spool);
        if (!overlay_apply(&blobs->files, &entry, error))
            tar_fail(tar, "%s", error->message);
        if (layer)
            map_put(&blobs->recorded_layers, identity_of(0, blobs->files.last_inode), layer);
    }
    return layer_close(tar, &blobs->spool, error);
}

static ssize_t read_descriptor(void *context, void *buffer, size_t size, struct error *error)
{
    const int *fd = context;
    ssize_t got = user_file_read(*fd, buffer, size);
    if (got < 0)
        error->message = text_format("%s", strerror(errno));
    else
        tar_count_progress((uint64_t)got);
    return got;
}

bool blobs_open(struct blobs *blobs, const char *path, const char *temporary_directory, struct error *error)
{
    *blobs = (struct blobs){
        .root = own_root,
        .directory = path,
        .files = overlay_new(),
        .spool = {.directory = temporary_directory},
    };
    if (!text_equal(path, "-") && file_is_directory(&own_root, path))
        return true;

    /* The descriptor stays open, since the image's files are read through it. */
    struct stat status;
    int fd = user_file_open(path);
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_set(error, "%s", strerror(errno));

    overlay_begin_layer(&blobs->files);
    blobs->root = (struct root){.tree = blobs->files.top};
    blobs->directory = "/";

    struct file_extent whole = {.fd = fd, .size = (uint64_t)status.st_size};
    if (S_ISREG(status.st_mode) && tar_is_plain(whole))
        return layer_apply(tar_open_extent(whole), &blobs->spool, &blobs->files, error);

    tar_show_progress(whole.size);
    bool was_read = read_once(blobs, tar_open_source((struct stream_source){read_descriptor, &fd}), error);
    print_clear_progress();
    return was_read;
}

/* Blobs by name. */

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

static bool cannot_read(const char *name, struct error *error)
{
    if (errno == ENOENT)
        return error_set(error, "it lacks %s, so it is cut short or was saved in part", name);
    return error_set(error, "cannot read its %s: %s", name, strerror(errno));
}

bool blobs_have(const struct blobs *blobs, const char *name)
{
    return file_exists(&blobs->root, path_of(blobs, name));
}

bool blobs_check(const struct blobs *blobs, const char *name, uint64_t size, struct error *error)
{
    struct stat status;
    if (!file_stat(&blobs->root, path_of(blobs, name), &status))
        return cannot_read(name, error);
    if (size && (uint64_t)status.st_size != size)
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
    return overlay_fits(&blobs->files, error);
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

/* Layers. */

struct compressed_layer {
    struct file_extent extent;
    struct recorded_layer *recorded;
};

static int largest_first(const void *first, const void *second)
{
    uint64_t a = ((const struct compressed_layer *)first)->extent.size;
    uint64_t b = ((const struct compressed_layer *)second)->extent.size;
    return (a < b) - (a > b);
}

static void record_compressed_layer(void *context, size_t index)
{
    struct compressed_layer *layer = (struct compressed_layer *)context + index;

    *layer->recorded = layer_record(tar_open_extent(layer->extent), layer->recorded->spool);
    (void)close(layer->extent.fd);
}

void blobs_record_layers(struct blobs *blobs, const string_vec *names)
{
    VEC(struct compressed_layer) layers = {0};
    uint64_t total_size = 0;

    vec_each (name, names) {
        struct stat status;
        struct file_extent extent;
        if (!file_open_extent(&blobs->root, path_of(blobs, *name), &status, &extent))
            continue;

        const char *identity = identity_of(status.st_dev, status.st_ino);
        if (map_get(&blobs->recorded_layers, identity) || tar_is_plain(extent)) {
            (void)close(extent.fd);
            continue;
        }

        struct recorded_layer *recorded = arena_new(struct recorded_layer);
        recorded->spool = arena_new(struct spool);
        recorded->spool->directory = blobs->spool.directory;
        map_put(&blobs->recorded_layers, identity, recorded);
        vec_push(&layers, (struct compressed_layer){.extent = extent, .recorded = recorded});
        total_size += extent.size;
    }
    if (!layers.count)
        return;

    qsort(layers.items, layers.count, sizeof *layers.items, largest_first);
    tar_show_progress(total_size);
    parallel_for_up_to(MAX_LAYERS_AT_ONCE, layers.count, record_compressed_layer, layers.items);
    print_clear_progress();
}

static bool apply_blob(struct blobs *blobs, const char *name, struct overlay *overlay, struct error *error)
{
    struct stat status;
    struct file_extent extent;
    if (!file_open_extent(&blobs->root, path_of(blobs, name), &status, &extent))
        return cannot_read(name, error);

    /* A plain layer's descriptor stays open, since its files are read through it. */
    const struct recorded_layer *recorded =
        map_get(&blobs->recorded_layers, identity_of(status.st_dev, status.st_ino));
    if (!recorded && extent.size == (uint64_t)status.st_size)
        return layer_apply(tar_open_extent(extent), &blobs->spool, overlay, error);

    (void)close(extent.fd);
    if (!recorded)
        return error_set(error, "it is not a tar file");
    return layer_replay(recorded, overlay, error);
}

bool blobs_apply_layer(struct blobs *blobs, const char *name, struct overlay *overlay, struct error *error)
{
    overlay_begin_layer(overlay);
    if (!apply_blob(blobs, name, overlay, error))
        return error_set(error, "layer %u (%s): %s", overlay->layer, name, error->message);
    return true;
}
