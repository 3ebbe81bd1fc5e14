#include "job/command/search.h"

#include "base/path.h"
#include "base/quantity.h"

#include <errno.h>

static string_vec places_for(const struct image *image, const struct environment *environment,
                             const char *name)
{
    const char *search_path = text_or(environment_get(environment, "PATH"), "/bin:/usr/bin");
    if (strchr(name, '/'))
        search_path = "";
    if (text_starts_with(name, "./"))
        name += strlen("./");

    string_vec places = text_split(search_path, ":");
    vec_each (place, &places)
        *place = path_join(path_join(image->working_directory, *place), name);
    return places;
}

const char *command_find(struct image *image, const struct environment *environment, const char *name)
{
    string_vec places = places_for(image, environment, name);

    vec_each (place, &places)
        if (file_is_executable(&image->root, *place))
            return *place;
    return NULL;
}

const char *find_upwards(const struct root *root, const char *directory, const char *name)
{
    for (directory = file_real_path(root, directory); directory; directory = path_directory(directory)) {
        const char *path = path_join(directory, name);
        if (file_exists(root, path))
            return path;
        if (text_is_one_of(directory, "/ ."))
            break;
    }
    return NULL;
}

const char *shim_target(const struct root *root, const char *directory, const char *version, const char *path)
{
    if (!text_ends_with(path_directory(path), "/shims"))
        return path;

    const char *pyenv = path_directory(path_directory(path));
    if (!version) {
        const char *local_choice = find_upwards(root, directory, ".python-version");
        version = file_text(root, text_or(local_choice, path_join(pyenv, "version")));
    }

    version = text_until(text_or(version, "system"), ": \r\n");
    const char *exact = text_format("%s/versions/%s/bin/%s", pyenv, version, path_name(path));
    if (file_exists(root, exact))
        return exact;

    /* 3.11 stands for the newest 3.11.N. */
    string_vec matches =
        file_glob(root, pyenv, text_format("versions/%s.*/bin/%s", version, path_name(path)));
    if (!matches.count)
        return path;
    return matches.items[matches.count - 1];
}

string_vec interpreter_words(const char *head)
{
    string_vec words = {0};
    if (!text_starts_with(head, "#!"))
        return words;

    const char *line = text_until(head + strlen("#!"), "\n");
    line += strspn(line, " \t");
    size_t length = strcspn(line, " \t");
    if (length)
        vec_push(&words, text_slice(line, length));
    if (!text_consists_of(line + length, " \t"))
        vec_push(&words, text_trim(line + length));
    return words;
}

const char *command_name_shown(const char *name)
{
    size_t length = strcspn(name, " \t\n=");
    if (!name[length])
        return name;
    return text_format("%s...", text_slice(name, length + 1));
}

static struct exec_failure check_interpreter(struct image *image, const char *path)
{
    const struct binary *binary = image_binary(image, path);
    if (binary && binary->elf->state == ELF_USABLE) {
        const char *loader = binary->elf->interpreter;
        if (loader && !file_exists(&image->root, loader))
            return (struct exec_failure){ENOENT,
                                         text_format("its ELF interpreter, %s, does not exist", loader)};
        return (struct exec_failure){0};
    }

    string_vec words = interpreter_words(file_head(&image->root, path, KIB));
    if (!words.count || file_exists(&image->root, path_join(image->working_directory, words.items[0])))
        return (struct exec_failure){0};

    const char *reason = text_format("the interpreter on its #! line, %s, does not exist", words.items[0]);
    if (text_ends_with(words.items[0], "\r"))
        reason = text_format("%s: the file has Windows line endings", reason);
    return (struct exec_failure){ENOENT, reason};
}

/* Where the link at PATH leads in the end, or NULL if it is no link. */
static const char *link_end(const struct image *image, const char *path)
{
    enum { MAX_LINKS = 8 };
    struct file_node *tree = image->root.tree ? image->root.tree : file_tree_new("/");
    const char *end = NULL;

    for (int i = 0; i < MAX_LINKS; i++) {
        struct file_node *directory = file_tree_resolve(tree, path_directory(path));
        const struct file_node *node = directory ? file_tree_child(directory, path_name(path)) : NULL;
        if (!node || !S_ISLNK(node->mode))
            break;
        path = path_join(path_directory(path), node->link_target);
        end = path;
    }
    return end;
}

/* NULL if it is not in any of the usual places either. */
static const char *find_off_path(const struct image *image, const struct environment *environment,
                                 const char *name)
{
    const char *home = text_or(environment_value(environment, "HOME"), "/root");
    const struct {
        const char *top;
        const char *patterns;
    } places[] = {
        {image->working_directory, ". .venv/bin venv/bin"},
        {home, ".local/bin .venv/bin *conda*/bin *conda*/envs/*/bin"},
        {"/",
         "opt/*/bin opt/*/envs/*/bin usr/local/*/bin usr/local/bin usr/bin usr/sbin venv/bin app/.venv/bin"},
    };

    array_each (place, places) {
        string_vec patterns = text_words(place->patterns, " ");
        vec_each (pattern, &patterns) {
            string_vec directories = file_glob(&image->root, place->top, *pattern);
            vec_each (directory, &directories)
                if (file_is_executable(&image->root, path_join(*directory, name)))
                    return path_join(*directory, name);
        }
    }
    return NULL;
}

struct exec_failure command_exec_failure(struct image *image, const struct environment *environment,
                                         const char *name)
{
    const char *path = command_find(image, environment, name);
    if (path)
        return check_interpreter(image, path);

    string_vec places = places_for(image, environment, name);
    vec_each (place, &places)
        if (*name && file_exists(&image->root, *place))
            return (struct exec_failure){EACCES, text_format("%s is not an executable file", *place)};
    vec_each (place, &places) {
        const char *end = link_end(image, *place);
        if (end)
            return (struct exec_failure){ENOENT,
                                         text_format("%s links to %s, which does not exist", *place, end)};
    }

    if (strpbrk(name, " \t\n"))
        return (struct exec_failure){ENOENT,
                                     "the command was given as one string; give each word on its own, "
                                     "or put `sh -c` before it"};
    if (strchr(name, '='))
        return (struct exec_failure){ENOENT, "only a shell reads an assignment; put `env` before it"};
    if (strchr(name, '/'))
        return (struct exec_failure){ENOENT, "there is no such file"};

    const char *elsewhere = find_off_path(image, environment, name);
    if (elsewhere)
        return (struct exec_failure){
            ENOENT, text_format("it is in no directory of PATH, but there is %s", elsewhere)};
    return (struct exec_failure){ENOENT, "it is in no directory of PATH"};
}
