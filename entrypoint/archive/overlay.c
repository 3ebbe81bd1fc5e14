/* The rules are those of the OCI image specification, "Image Layer Filesystem Changeset":
 *
 *   lower layers      this layer            result
 *   a/x  a/y          a/.wh.x               a/y
 *   a/x  a/y          a/z  a/.wh..wh..opq   a/z
 *   a/x               a, as a file          a */
#include "archive/layers.h"

#include <assert.h>
#include <limits.h>
#include <sys/stat.h>

#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_MARKER ".wh..wh..opq"

enum { MAX_INDEX_SIZE = 192 * MIB };

/* A path cut into its directory and its last name, in storage of its own. */
struct split_path {
    char directory[PATH_MAX];
    char name[NAME_MAX + 1];
};

struct overlay overlay_new(void)
{
    return (struct overlay){.top = file_tree_new(NULL), .arena_size_at_start = arena_size()};
}

bool overlay_fits(const struct overlay *overlay, struct error *error)
{
    if (arena_size() - overlay->arena_size_at_start <= MAX_INDEX_SIZE)
        return true;
    return error_set(error, "it holds so many files that their index passes the limit of %s",
                     size_text(MAX_INDEX_SIZE));
}

void overlay_begin_layer(struct overlay *overlay)
{
    overlay->layer++;
    overlay->device_whiteouts = (struct map){0};
}

static bool split(const char *path, struct split_path *parts, struct error *error)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    size_t name_start = end;
    while (name_start && path[name_start - 1] != '/')
        name_start--;

    size_t name_length = end - name_start;
    if (name_start >= sizeof parts->directory || name_length >= sizeof parts->name)
        return error_set(error, "the name `%.60s...` is longer than Linux allows", path);

    memcpy(parts->directory, path, name_start);
    parts->directory[name_start] = '\0';
    memcpy(parts->name, path + name_start, name_length);
    parts->name[name_length] = '\0';
    return true;
}

static bool is_proper_name(const char *name)
{
    return *name && !text_is_one_of(name, ". ..");
}

static struct file_node *add(struct overlay *overlay, struct file_node *directory, const char *name,
                             struct file_node node)
{
    node.layer = overlay->layer;
    if (!node.inode)
        node.inode = ++overlay->last_inode;
    return file_tree_add(directory, name, node);
}

/* A whiteout hides only what lower layers hold, wherever in its own layer it stands. */
static void mark_as_written(const struct overlay *overlay, struct file_node *node)
{
    for (; node->layer != overlay->layer; node = node->parent)
        node->layer = overlay->layer;
}

/* A layer need not list the directories above its files. This uses up PATH. */
static struct file_node *make_directories(struct overlay *overlay, char *path)
{
    struct file_node *directory = overlay->top;
    char *rest;
    for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct file_node *next = file_tree_resolve(directory, name);
        if (!next || !S_ISDIR(next->mode)) {
            mark_as_written(overlay, directory);
            next = add(overlay, directory, name, (struct file_node){.mode = S_IFDIR | 0755});
        }
        directory = next;
    }

    mark_as_written(overlay, directory);
    return directory;
}

static void hide_lower_contents(const struct overlay *overlay, struct file_node *top)
{
    struct arena_mark mark = arena_mark();
    VEC(struct file_node *) pending = {0};
    vec_push(&pending, top);

    while (pending.count) {
        pending.count--;
        const struct map *children = &pending.items[pending.count]->children;
        map_each (slot, children) {
            struct file_node *child = slot->value;
            if (child->layer != overlay->layer)
                slot->value = NULL;
            else if (S_ISDIR(child->mode))
                vec_push(&pending, child);
        }
    }
    arena_release_to(mark);
}

static void hide_lower(const struct overlay *overlay, struct file_node *directory, const char *name)
{
    struct file_node *node = map_get(&directory->children, name);
    if (!node)
        return;

    if (node->layer != overlay->layer)
        map_put(&directory->children, node->name, NULL);
    else if (S_ISDIR(node->mode))
        hide_lower_contents(overlay, node);
}

/* The file at PATH, which may be a link itself, or NULL. */
static struct file_node *find_without_following(const struct overlay *overlay, const char *path)
{
    struct split_path parts;
    struct error ignored;
    if (!split(path, &parts, &ignored))
        return NULL;

    struct file_node *directory = file_tree_resolve(overlay->top, parts.directory);
    if (!directory || !*parts.name)
        return directory;
    return file_tree_child(directory, parts.name);
}

/* Where a layer puts a link in a directory's place, some builders still white out what the directory held.
 * That must not reach through the link. */
static bool has_just_been_replaced(const struct overlay *overlay, const char *directory)
{
    const struct file_node *node = find_without_following(overlay, directory);
    return node && !S_ISDIR(node->mode) && node->layer == overlay->layer;
}

static void apply_whiteout(struct overlay *overlay, struct split_path *path)
{
    if (has_just_been_replaced(overlay, path->directory))
        return;

    struct file_node *directory = make_directories(overlay, path->directory);
    if (text_equal(path->name, OPAQUE_MARKER))
        hide_lower_contents(overlay, directory);
    else
        hide_lower(overlay, directory, path->name + strlen(WHITEOUT_PREFIX));
}

static bool add_hard_link(struct overlay *overlay, struct file_node *directory, const char *name,
                          const struct tar_entry *entry, struct error *error)
{
    const struct file_node *target = find_without_following(overlay, entry->link_target);
    if (!target || S_ISDIR(target->mode))
        return error_set(error, "it is corrupt: `%s` is a hard link to `%s`, which is no file of the image",
                         entry->path, entry->link_target);

    (void)add(overlay, directory, name, *target);
    return true;
}

static void add_entry(struct overlay *overlay, struct file_node *directory, const char *name,
                      const struct tar_entry *entry)
{
    /* Two directories merge. Anything else replaces what was there. */
    struct file_node *existing = map_get(&directory->children, name);
    if (existing && S_ISDIR(existing->mode) && S_ISDIR(entry->mode)) {
        existing->mode = entry->mode;
        existing->owner = entry->owner;
        existing->group = entry->group;
        existing->layer = overlay->layer;
        return;
    }

    struct file_node node = {
        .mode = entry->mode, .owner = entry->owner, .group = entry->group, .size = entry->size};
    if (S_ISLNK(entry->mode))
        node.link_target = text_slice(entry->link_target, strlen(entry->link_target));
    if (S_ISREG(entry->mode)) {
        assert(entry->has_extent);
        node.extent = entry->extent;
    }
    (void)add(overlay, directory, name, node);
}

/* overlayfs's own whiteout, which a layer made from its upper directory may hold. From Linux 5.8 all but the
 * first are hard links. */
static bool is_device_whiteout(const struct overlay *overlay, const struct tar_entry *entry)
{
    if (entry->is_hard_link)
        return map_get(&overlay->device_whiteouts, entry->link_target) != NULL;
    return S_ISCHR(entry->mode) && entry->device == 0;
}

bool overlay_apply(struct overlay *overlay, const struct tar_entry *entry, struct error *error)
{
    struct split_path path;
    if (!overlay_fits(overlay, error) || !split(entry->path, &path, error))
        return false;
    if (text_equal(path.name, WHITEOUT_PREFIX))
        return error_set(error, "it is corrupt: the whiteout `%s` names no file", entry->path);
    if (text_starts_with(path.name, WHITEOUT_PREFIX)) {
        apply_whiteout(overlay, &path);
        return true;
    }

    struct file_node *directory = make_directories(overlay, path.directory);
    if (!is_proper_name(path.name))
        return true;
    if (is_device_whiteout(overlay, entry)) {
        map_put(&overlay->device_whiteouts, text_slice(entry->path, strlen(entry->path)), directory);
        hide_lower(overlay, directory, path.name);
        return true;
    }
    if (entry->is_hard_link)
        return add_hard_link(overlay, directory, path.name, entry, error);

    add_entry(overlay, directory, path.name, entry);
    return true;
}
