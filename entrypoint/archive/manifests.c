/* Three layouts are read:
 *
 *   OCI                  index.json lists manifests or further indexes, all stored as blobs/ALGORITHM/HEX
 *   docker save          manifest.json is a list of images, which name their files
 *   Podman's docker-dir  manifest.json is one image's manifest, and each blob is stored as HEX
 *
 * From version 25 on, `docker save` writes the first two at once. */
#include "archive/archive.h"

#include "base/path.h"

enum { MAX_MANIFESTS = 1000, MAX_LAYERS = 500, MAX_INDEX_DEPTH = 8 };

struct listing {
    const struct blobs *blobs;
    bool is_docker_dir;
    listed_image_vec images;
    size_t manifests_read;
    const char *absent_blob; /* An index may list platforms that were not saved. */
};

static bool blob_of(const struct listing *listing, const json_t *descriptor, const char **blob,
                    struct error *error)
{
    string_vec parts = text_split(json_copy_text(descriptor, "digest"), ":");
    if (parts.count != 2 || !*parts.items[1] || !text_consists_of(parts.items[1], "0123456789abcdef"))
        return error_set(error, "it is corrupt: a manifest has an entry with no valid digest");

    if (listing->is_docker_dir)
        *blob = parts.items[1];
    else
        *blob = text_format("blobs/%s/%s", parts.items[0], parts.items[1]);
    return true;
}

static bool is_present(struct listing *listing, const char *blob)
{
    if (blobs_have(listing->blobs, blob))
        return true;

    listing->absent_blob = text_or(listing->absent_blob, blob);
    return false;
}

static const char *platform_in(const json_t *config)
{
    const char *platform = text_format("%s/%s", text_or(json_copy_text(config, "os"), "linux"),
                                       text_or(json_copy_text(config, "architecture"), "unknown"));
    return path_join(platform, text_or(json_copy_text(config, "variant"), ""));
}

static bool add_image(struct listing *listing, struct listed_image image, struct error *error)
{
    /* An image is listed once for each of its tags. */
    vec_each (known, &listing->images) {
        if (text_equal(known->config_blob, image.config_blob)) {
            vec_each (name, &image.names)
                strings_add_once(&known->names, *name);
            return true;
        }
    }
    if (!is_present(listing, image.config_blob))
        return true;

    json_auto_t *config = blobs_read_json(listing->blobs, image.config_blob, error);
    if (!config)
        return false;
    image.platform = platform_in(config);

    /* BuildKit stores its attestations as images of this platform. */
    if (!text_equal(image.platform, "unknown/unknown"))
        vec_push(&listing->images, image);
    return true;
}

static bool check_layer_list(const json_t *layers, struct error *error)
{
    if (!json_is_array(layers))
        return error_set(error, "it is corrupt: a manifest has no list of layers");
    if (json_array_size(layers) > MAX_LAYERS)
        return error_set(error, "an image has more than the limit of %d layers", MAX_LAYERS);
    return true;
}

/* A signature, a bill of materials or a Helm chart has a manifest too. */
static bool describes_an_image(const json_t *manifest)
{
    const char *type = json_copy_text(json_object_get(manifest, "config"), "mediaType");
    return !type || text_is_one_of(type, "application/vnd.oci.image.config.v1+json "
                                         "application/vnd.docker.container.image.v1+json");
}

static bool read_manifest(struct listing *listing, const json_t *manifest, const char *name,
                          struct error *error)
{
    if (!describes_an_image(manifest))
        return true;

    struct listed_image image = {0};
    if (name)
        vec_push(&image.names, name);

    const json_t *layers = json_object_get(manifest, "layers");
    if (!blob_of(listing, json_object_get(manifest, "config"), &image.config_blob, error) ||
        !check_layer_list(layers, error))
        return false;

    json_each (descriptor, layers) {
        image.is_encrypted |= text_ends_with(json_get_text(descriptor, "mediaType"), "+encrypted");

        json_int_t size = json_integer_value(json_object_get(descriptor, "size"));
        struct listed_layer layer = {.size = size > 0 ? (uint64_t)size : 0};
        if (!blob_of(listing, descriptor, &layer.blob, error))
            return false;
        vec_push(&image.layers, layer);
    }
    return add_image(listing, image, error);
}

/* containerd gives the whole name in an annotation of its own, and only the tag in the standard one. */
static const char *name_in(const json_t *descriptor)
{
    const json_t *annotations = json_object_get(descriptor, "annotations");
    return text_or(json_copy_text(annotations, "io.containerd.image.name"),
                   json_copy_text(annotations, "org.opencontainers.image.ref.name"));
}

static bool count_manifest(struct listing *listing, struct error *error)
{
    listing->manifests_read++;
    if (listing->manifests_read > MAX_MANIFESTS)
        return error_set(error, "it lists more than the limit of %d manifests", MAX_MANIFESTS);
    return true;
}

/* BLOB is a manifest or an index. NAME is the outermost that an index gave it, or NULL. */
static bool read_blob(struct listing *listing, const char *blob, const char *name, int depth,
                      struct error *error)
{
    if (depth > MAX_INDEX_DEPTH)
        return error_set(error, "its indexes are nested more than %d deep", MAX_INDEX_DEPTH);

    json_auto_t *document = blobs_read_json(listing->blobs, blob, error);
    if (!document || !count_manifest(listing, error))
        return false;
    if (!json_object_get(document, "manifests"))
        return read_manifest(listing, document, name, error);

    json_each (descriptor, json_object_get(document, "manifests")) {
        const char *inner = NULL;
        if (!blob_of(listing, descriptor, &inner, error))
            return false;
        if (is_present(listing, inner) &&
            !read_blob(listing, inner, text_or(name, name_in(descriptor)), depth + 1, error))
            return false;
    }
    return true;
}

static bool read_docker_image(struct listing *listing, const json_t *item, struct error *error)
{
    struct listed_image image = {.names = json_get_texts(item, "RepoTags"),
                                 .config_blob = json_copy_text(item, "Config")};
    const json_t *layers = json_object_get(item, "Layers");
    if (!image.config_blob)
        return error_set(error, "it is corrupt: an image in its manifest.json has no Config");
    if (!count_manifest(listing, error) || !check_layer_list(layers, error))
        return false;

    string_vec blobs = json_get_texts(item, "Layers");
    if (blobs.count != json_array_size(layers))
        return error_set(error, "it is corrupt: a layer in its manifest.json has no name");
    vec_each (blob, &blobs)
        vec_push(&image.layers, (struct listed_layer){.blob = *blob});
    return add_image(listing, image, error);
}

static bool read_docker_manifest(struct listing *listing, struct error *error)
{
    json_auto_t *document = blobs_read_json(listing->blobs, "manifest.json", error);
    listing->is_docker_dir = json_is_object(document);
    if (listing->is_docker_dir)
        return read_manifest(listing, document, NULL, error);

    json_each (item, document)
        if (!read_docker_image(listing, item, error))
            return false;
    return document != NULL;
}

static bool explain_lack_of_manifest(const struct blobs *blobs, struct error *error)
{
    if (blobs_have(blobs, "usr") || blobs_have(blobs, "etc"))
        return error_set(error, "it holds a file system, as `docker export` writes, and no image. Save the "
                                "image with `docker save`, or give the unpacked files to --root");
    return error_set(error, "it has neither index.json nor manifest.json, so it is cut short, or is not what "
                            "`docker save` or `podman save` writes");
}

bool manifests_list_images(const struct blobs *blobs, listed_image_vec *images, struct error *error)
{
    struct listing listing = {.blobs = blobs};
    bool has_index = blobs_have(blobs, "index.json");
    bool has_docker_manifest = blobs_have(blobs, "manifest.json");
    if (!has_index && !has_docker_manifest)
        return explain_lack_of_manifest(blobs, error);

    /* Only the index knows of several platforms. But Docker may leave it empty for an image with no tag. */
    if (has_index && !read_blob(&listing, "index.json", NULL, 0, error))
        return false;
    if (!listing.images.count && has_docker_manifest && !read_docker_manifest(&listing, error))
        return false;

    if (!listing.images.count && listing.absent_blob && !blobs_check(blobs, listing.absent_blob, 0, error))
        return false;
    if (!listing.images.count)
        return error_set(error, "it holds no container image");
    *images = listing.images;
    return true;
}
