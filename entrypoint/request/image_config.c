#include "request/image_config.h"

#include "base/files.h"
#include "base/path.h"
#include "base/quantity.h"

#include <errno.h>
#include <jansson.h>

static bool append_strings(const json_t *config, const char *key, string_vec *strings, struct error *error)
{
    const json_t *array = json_object_get(config, key);
    if (array && !json_is_null(array) && !json_is_array(array))
        return error_set(error, "its %s is not a list", key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return error_set(error, "its %s holds something that is not a string", key);
        vec_push(strings, text_format("%s", text));
    }
    return true;
}

static bool read_document(const json_t *document, struct image_config *config, struct error *error)
{
    if (json_array_size(document) > 1)
        return error_set(error, "it describes %zu images; give one", json_array_size(document));
    const json_t *image = json_is_array(document) ? json_array_get(document, 0) : document;
    const json_t *settings = json_object_get(image, json_object_get(image, "config") ? "config" : "Config");
    if (!settings && (json_object_get(image, "Env") || json_object_get(image, "Cmd") ||
                      json_object_get(image, "Entrypoint")))
        settings = image;
    if (!json_is_object(settings) || json_object_get(settings, "digest"))
        return error_set(error, "it is neither an OCI image config nor the output of docker inspect");
    const char *directory = json_string_value(json_object_get(settings, "WorkingDir"));
    if (directory)
        config->working_directory = text_format("%s", path_join("/", directory));
    return append_strings(settings, "Env", &config->environment.entries, error) &&
           append_strings(settings, "Entrypoint", &config->command, error) &&
           append_strings(settings, "Cmd", &config->command, error);
}

static bool read_file(const char *path, struct image_config *config, struct error *error)
{
    const char *text = file_head(&own_root, path, 16 * MIB);
    if (!text)
        return error_set(error, "%s", errno == EINVAL ? "it is not a regular file" : strerror(errno));
    json_error_t syntax;
    json_t *document = json_loads(text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0), 0, &syntax);
    if (!document)
        return error_set(error, "line %d is not valid JSON in UTF-8: %s", syntax.line, syntax.text);
    bool is_valid = read_document(document, config, error);
    json_decref(document);
    return is_valid;
}

bool image_config_read(const char *path, struct image_config *config, struct error *error)
{
    *config = (struct image_config){.working_directory = "/"};
    if (path && !read_file(path, config, error))
        return error_set(error, "--config %s: %s", path, error->message);
    if (!environment_get(&config->environment, "PATH"))
        vec_push(&config->environment.entries,
                 "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    return true;
}
