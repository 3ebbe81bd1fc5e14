/* Chooses one of the archive's images, and applies its layers. */
#include "archive/archive.h"

#include "base/path.h"
#include "base/trace.h"
#include "verdict/report.h"

#ifdef __aarch64__
#define OWN_PLATFORM "linux/arm64"
#else
#define OWN_PLATFORM "linux/amd64"
#endif

enum { SHORT_ID_LENGTH = 12, MAX_IMAGES_SHOWN = 10 };

typedef bool image_test(const struct listed_image *image, const char *wanted);

/* An image's ID is the digest of its config. */
static const char *id_of(const struct listed_image *image)
{
    return text_until(path_name(text_or(text_after(image->config_blob, "sha256:"), image->config_blob)), ".");
}

static const char *listed_image_text(const struct listed_image *image)
{
    if (image->names.count)
        return text_format("%s (%s)", image->names.items[0], image->platform);
    return text_format("%.*s (%s)", SHORT_ID_LENGTH, id_of(image), image->platform);
}

static const char *list_text(const listed_image_vec *images)
{
    string_vec texts = {0};
    vec_each (image, images)
        vec_push(&texts, listed_image_text(image));
    return list_of_first(&texts, MAX_IMAGES_SHOWN);
}

/* Docker and Podman put a registry before a short name, and `latest` after one with no tag. */
static const char *short_name(const char *name)
{
    static const char *const defaults[] = {"docker.io/", "library/", "localhost/"};
    array_each (prefix, defaults)
        if (text_starts_with(name, *prefix))
            name += strlen(*prefix);

    if (strchr(path_name(name), ':'))
        return name;
    return text_format("%s:latest", name);
}

static bool has_name(const struct listed_image *image, const char *wanted)
{
    vec_each (name, &image->names)
        if (text_equal(short_name(*name), short_name(wanted)))
            return true;

    const char *id = text_or(text_after(wanted, "sha256:"), wanted);
    return strlen(id) >= SHORT_ID_LENGTH && text_starts_with(id_of(image), id);
}

/* The name without its registry, its repository alone, or its tag alone. */
static bool has_part_of_name(const struct listed_image *image, const char *wanted)
{
    vec_each (name, &image->names) {
        const char *last = path_name(*name);
        if (text_ends_with(*name, text_format("/%s", wanted)) || text_equal(text_until(last, ":"), wanted) ||
            text_equal(text_after(last, ":"), wanted))
            return true;
    }
    return false;
}

static bool has_platform(const struct listed_image *image, const char *wanted)
{
    return text_equal(image->platform, wanted) || path_is_under(image->platform, wanted);
}

/* In OCI's words, from those of `uname -m` too. */
static const char *standard_platform(const char *given)
{
    const char *platform = text_lower(given);
    const char *machine = text_or(text_after(platform, "linux/"), platform);
    if (text_is_one_of(machine, "amd64 x86_64 x86-64"))
        return "linux/amd64";
    if (text_is_one_of(machine, "arm64 arm64/v8 aarch64"))
        return "linux/arm64";
    return platform;
}

static listed_image_vec those_with(const listed_image_vec *images, image_test *test, const char *wanted)
{
    listed_image_vec found = {0};
    vec_each (image, images)
        if (test(image, wanted))
            vec_push(&found, *image);
    return found;
}

static bool differ_only_in_platform(const listed_image_vec *images)
{
    string_vec platforms = {0};
    const char *names = text_join(&images->items[0].names, " ");
    vec_each (image, images) {
        if (!text_equal(text_join(&image->names, " "), names) || strings_contain(&platforms, image->platform))
            return false;
        vec_push(&platforms, image->platform);
    }
    return true;
}

/* NAME and PLATFORM are the user's, and may be NULL. Where one image is there for several platforms and none
 * is named, this machine's is meant, as with `docker run`. */
static bool choose_image(const listed_image_vec *images, const char *name, const char *platform,
                         struct listed_image *chosen, struct error *error)
{
    listed_image_vec named = *images;
    if (name)
        named = those_with(images, has_name, name);
    if (name && !named.count)
        named = those_with(images, has_part_of_name, name);
    if (!named.count)
        return error_set(error, "it has no image named `%s`; it holds %s", name, list_text(images));

    if (!platform && named.count > 1 && differ_only_in_platform(&named))
        platform = OWN_PLATFORM;
    listed_image_vec fitting = named;
    if (platform)
        fitting = those_with(&named, has_platform, standard_platform(platform));
    if (!fitting.count)
        return error_set(error, "it has no image for %s; choose with --platform among %s", platform,
                         list_text(&named));
    if (fitting.count > 1)
        return error_set(error, "it holds %zu images; choose with --image or --platform among %s",
                         fitting.count, list_text(&fitting));

    *chosen = fitting.items[0];
    if (!text_starts_with(chosen->platform, "linux/"))
        return error_set(error, "%s is no Linux image", listed_image_text(chosen));
    if (chosen->is_encrypted)
        return error_set(error, "its layers are encrypted");
    return true;
}

json_t *image_archive_open(struct image_archive *archive, struct error *error)
{
    struct blobs blobs;
    listed_image_vec images;
    struct listed_image image;
    if (!blobs_open(&blobs, archive->path, archive->temporary_directory, error) ||
        !manifests_list_images(&blobs, &images, error) ||
        !choose_image(&images, archive->wanted_name, archive->wanted_platform, &image, error))
        return NULL;
    trace("archive: chose %s, which has %zu layers", listed_image_text(&image), image.layers.count);

    /* What is wrong with the last layer should not take the minutes that the others need to come to light. */
    string_vec layers = {0};
    vec_each (layer, &image.layers) {
        if (!blobs_check(&blobs, layer->blob, layer->size, error))
            return NULL;
        vec_push(&layers, layer->blob);
    }
    blobs_record_layers(&blobs, &layers);

    struct overlay overlay = overlay_new();
    vec_each (layer, &layers)
        if (!blobs_apply_layer(&blobs, *layer, &overlay, error))
            return NULL;

    archive->root = (struct root){.tree = overlay.top};
    archive->name = image.names.count ? image.names.items[0] : NULL;
    return blobs_read_json(&blobs, image.config_blob, error);
}
