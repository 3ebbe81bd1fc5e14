#include "stack/command/managers.h"

#include "base/path.h"
#include "stack/command/command.h"

static const char *option_value(string_vec words, const char *names)
{
    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        if (text_is_one_of(text_until(word, "="), names))
            return strchr(word, '=')     ? text_after(word, "=")
                   : i + 1 < words.count ? words.items[i + 1]
                                         : NULL;
    }
    return NULL;
}

static bool put_on_path(struct image *image, struct environment *environment, const char *prefix)
{
    const char *bin = prefix ? image_directory(image, path_join(prefix, "bin")) : NULL;
    const char *old = environment_get(environment, "PATH");
    if (bin)
        *environment = environment_with(environment, "PATH", old ? text_format("%s:%s", bin, old) : bin);
    return bin;
}

/* NAME in DIRECTORY or the nearest directory above it. */
static const char *find_upwards(struct image *image, const char *directory, const char *name)
{
    for (directory = image_directory(image, directory); directory; directory = path_directory(directory)) {
        if (file_exists(&image->root, path_join(directory, name)))
            return path_join(directory, name);
        if (text_is_one_of(directory, "/ ."))
            break;
    }
    return NULL;
}

static void enter_conda(struct image *image, struct environment *environment, const char *tool,
                        const char *name)
{
    if (strchr(name, '/')) {
        put_on_path(image, environment, name);
        return;
    }
    const char *program = command_find(image, environment, tool),
               *home = environment_value(environment, "HOME");
    const char *roots[] = {environment_value(environment, "MAMBA_ROOT_PREFIX"),
                           program ? path_directory(path_directory(program)) : NULL, "/opt/conda",
                           home ? path_join(home, ".conda") : NULL,
                           home ? path_join(home, "micromamba") : NULL};
    array_each (root, roots)
        if (*root && put_on_path(image, environment,
                                 text_equal(name, "base") ? *root : text_format("%s/envs/%s", *root, name)))
            return;
}

bool manager_enter(struct image *image, struct environment *environment, string_vec words)
{
    const char *tool = path_name(words.items[0]);
    if (!strings_contain(&words, "run"))
        return false;
    if (text_is_one_of(tool, "conda mamba micromamba")) {
        const char *name = option_value(words, "-n --name -p --prefix");
        enter_conda(image, environment, tool, name ? name : "base");
        return true;
    }
    if (!text_is_one_of(tool, "uv poetry pdm pipenv hatch pixi"))
        return false;
    const char *project = option_value(words, "--project --directory");
    const char *folder = text_equal(tool, "pixi") ? ".pixi/envs/default" : ".venv";
    if (!put_on_path(image, environment, environment_value(environment, "UV_PROJECT_ENVIRONMENT")) &&
        !put_on_path(image, environment, find_upwards(image, project ? project : ".", folder)))
        put_on_path(image, environment, environment_value(environment, "VIRTUAL_ENV"));
    return true;
}

bool manager_activate(struct image *image, struct environment *environment, string_vec words)
{
    const char *first = words.items[0], *second = words.count > 1 ? words.items[1] : NULL;
    bool sourced = text_is_one_of(first, "source .") && second && text_equal(path_name(second), "activate");
    if (!sourced && !(text_is_one_of(first, "conda mamba micromamba") && text_equal(second, "activate")))
        return false;
    if (words.count > 2 || !sourced)
        enter_conda(image, environment, sourced ? "conda" : first, words.count > 2 ? words.items[2] : "base");
    else
        put_on_path(image, environment, path_directory(path_directory(second)));
    return true;
}

const char *manager_unshim(struct image *image, const struct environment *environment, const char *python)
{
    if (!text_ends_with(path_directory(python), "/shims"))
        return python;
    const char *pyenv = path_directory(path_directory(python));
    const char *version = environment_value(environment, "PYENV_VERSION");
    const char *file = find_upwards(image, ".", ".python-version");
    if (!version)
        version = file_text(&image->root, file ? file : path_join(pyenv, "version"));
    const char *pattern = text_format("versions/%s*/bin/%s",
                                      version ? text_until(version, ": \r\n") : "system", path_name(python));
    const char *real = file_glob_first(&image->root, pyenv, pattern);
    return real ? real : python;
}
