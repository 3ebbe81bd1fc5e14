/* An image that is judged from outside: the one that --root or --archive names. Its config says how a
 * container runtime would start it. */
#include "archive/archive.h"
#include "base/accounts.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/user_file.h"
#include "request/request.h"

#include <errno.h>
#include <unistd.h>

#define ARCHIVE_HINT "For a saved image or an OCI layout, use --archive"
#define RUNTIME_DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { MAX_CONFIG_SIZE = 16 * MIB };

static bool append_strings(const json_t *settings, const char *key, string_vec *strings, struct error *error)
{
    const json_t *array = json_object_get(settings, key);
    string_vec texts = json_get_texts(settings, key);
    if (array && !json_is_null(array) && (!json_is_array(array) || texts.count != json_array_size(array)))
        return error_set(error, "its %s is not a list of strings", key);

    vec_append(strings, &texts);
    return true;
}

/* SETTINGS may be NULL. */
static bool read_settings(const json_t *settings, struct image_config *config, struct error *error)
{
    *config = (struct image_config){
        .working_directory =
            path_join("/", text_format("%s", text_or(json_get_text(settings, "WorkingDir"), ""))),
        .user = text_format("%s", text_or(json_get_text(settings, "User"), "")),
    };

    if (!append_strings(settings, "Env", &config->environment.entries, error) ||
        !append_strings(settings, "Entrypoint", &config->command, error) ||
        !append_strings(settings, "Cmd", &config->command, error))
        return false;

    if (!environment_get(&config->environment, "PATH"))
        vec_push(&config->environment.entries, "PATH=" RUNTIME_DEFAULT_PATH);
    return true;
}

/* The object with Env and Cmd, which is IMAGE itself after `docker inspect --format '{{json .Config}}'`. */
static const json_t *settings_in(const json_t *image)
{
    if (json_object_get(image, "config"))
        return json_object_get(image, "config");
    if (json_object_get(image, "Config"))
        return json_object_get(image, "Config");
    if (json_object_get(image, "Env") || json_object_get(image, "Cmd") ||
        json_object_get(image, "Entrypoint"))
        return image;
    return NULL;
}

bool image_config_parse(const json_t *document, struct image_config *config, struct error *error)
{
    if (json_array_size(document) > 1)
        return error_set(error, "it describes %zu images; give one", json_array_size(document));

    /* An OCI config may have no settings at all. A manifest's `config` only refers to them. */
    const json_t *image = json_is_array(document) ? json_array_get(document, 0) : document;
    const json_t *settings = settings_in(image);
    bool is_oci_config = json_object_get(image, "rootfs");
    bool is_manifest = json_object_get(settings, "digest");
    if (is_manifest || (!json_is_object(settings) && !is_oci_config))
        return error_set(error, "it is neither an OCI image config nor the output of docker inspect");
    return read_settings(settings, config, error);
}

/* With no PATH, it gives what a runtime gives an image that has no config. */
static bool image_config_read(const char *path, struct image_config *config, struct error *error)
{
    if (!path)
        return read_settings(NULL, config, error);

    size_t length;
    const char *text = user_text_read(user_text_open(path), MAX_CONFIG_SIZE + 1, &length);
    if (!text)
        return error_set(error, "%s", strerror(errno));
    if (length > MAX_CONFIG_SIZE)
        return error_set(error, "it is larger than the limit of %s", size_text(MAX_CONFIG_SIZE));

    json_error_t syntax;
    json_auto_t *document = json_loadb(text, length, 0, &syntax);
    if (!document)
        return error_set(error, "line %d is not valid JSON in UTF-8: %s", syntax.line, syntax.text);
    return image_config_parse(document, config, error);
}

/* The config's `User`, as the OCI image specification's config.md describes it. */

/* Someone other than root who unpacks an image owns all of it, and then its permissions say nothing. */
static bool has_its_owners(const struct root *root)
{
    struct stat status;
    return !root->tree->disk_path || (file_stat(root, "/etc", &status) && status.st_uid == 0);
}

/* Makes the config's user that of the root, and gives it a HOME. */
static bool image_enter_as_user(struct other_image *image, struct error *error)
{
    struct image_config *config = &image->config;
    const char *given = *text_until(config->user, ":") ? config->user : text_format("0%s", config->user);
    const char *name = text_until(given, ":");
    const struct account *account = account_find(&image->root, given);
    if (!account)
        return error_set(error, "the image's User is `%s`, which its %s lacks, so no runtime would start it",
                         config->user, account_find(&image->root, name) ? "/etc/group" : "/etc/passwd");

    /* A group that is given replaces all of the user's own. */
    struct file_user user = {.name = name, .id = account->id};
    if (!*text_or(text_after(given, ":"), ""))
        user.groups = account->other_groups;
    vec_push(&user.groups, account->group);

    if (!environment_value(&config->environment, "HOME"))
        config->environment = environment_with(&config->environment, "HOME", account->home);
    if (has_its_owners(&image->root))
        image->root.user = arena_copy(&user, sizeof user);
    return true;
}

/* Opening. */

/* An image that was built from scratch may hold nothing but its job. */
static bool holds_an_image(const struct root *root, const char *program, const char *working_directory)
{
    static const char *const system_directories[] = {"/usr", "/bin", "/lib", "/lib64", "/etc"};
    array_each (directory, system_directories)
        if (file_is_directory(root, *directory))
            return true;
    return program && file_is_executable(root, path_join(working_directory, program));
}

static bool open_directory(const struct options *options, struct other_image *image, struct error *error)
{
    const char *directory = file_real_path(&own_root, options->root);
    if (!directory || !file_is_directory(&own_root, directory))
        return error_set(error, "--root: %s is not a directory. " ARCHIVE_HINT, options->root);

    const char *program = options->command[0];
    if (!program && image->config.command.count)
        program = image->config.command.items[0];

    image->root = root_in_directory(directory);
    if (!holds_an_image(&image->root, program, image->config.working_directory))
        return error_set(error,
                         "--root: %s is no unpacked image: it has no usr, bin, lib or etc. " ARCHIVE_HINT,
                         options->root);
    return true;
}

static bool open_archive(const struct options *options, const struct environment *own_environment,
                         struct other_image *image, struct error *error)
{
    /* /tmp comes last, since it is often held in memory. */
    const char *usual = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    struct image_archive archive = {
        .path = options->archive,
        .wanted_name = options->image_name,
        .wanted_platform = options->platform,
        .temporary_directory = text_or(environment_value(own_environment, "TMPDIR"), usual),
    };
    json_auto_t *config = image_archive_open(&archive, error);
    if (!config)
        return error_set(error, "--archive %s: %s", options->archive, error->message);

    image->root = archive.root;
    image->name = archive.name;
    if (!options->config && !image_config_parse(config, &image->config, error))
        return error_set(error, "--archive %s: the image's config: %s", options->archive, error->message);
    return true;
}

bool other_image_open(const struct options *options, const struct environment *own_environment,
                      struct other_image *image, struct error *error)
{
    if (!image_config_read(options->config, &image->config, error))
        return error_set(error, "--config %s: %s", options->config, error->message);

    bool is_open = options->archive ? open_archive(options, own_environment, image, error)
                                    : open_directory(options, image, error);
    return is_open && image_enter_as_user(image, error);
}
