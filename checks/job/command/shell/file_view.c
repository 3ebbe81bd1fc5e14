#include "job/command/shell/shell.h"

#include "base/accounts.h"
#include "base/path.h"
#include "base/quantity.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_MENTIONS = 500, MAX_FILE_SIZE = 64 * KIB, STEPS_FOR_A_DIRECTORY = 20 };

const struct root *shell_root(const struct shell *shell)
{
    return &shell->reading->image->root;
}

const char *shell_path(const struct shell *shell, const char *path)
{
    while (text_starts_with(path, "./") && path[2] != '/')
        path += strlen("./");
    return path_join(shell->directory, path);
}

const char *shell_clean_path(const struct shell *shell, const char *path)
{
    const char *whole = shell_path(shell, path);
    if (!is_known(whole) || strlen(whole) >= PATH_MAX)
        return UNKNOWN;
    return path_clean(whole);
}

/* The kernel's own files differ from host to host. */
static bool is_the_kernels(const char *path)
{
    return path_is_under(path, "/dev") || path_is_under(path, "/proc") || path_is_under(path, "/sys");
}

static void mention(struct shell *shell, mention_vec *mentions, const char *text)
{
    vec_each (earlier, mentions)
        if (text_equal(earlier->text, text))
            return;

    if (mentions->count < MAX_MENTIONS)
        vec_push(mentions, (struct mention){text, text_or(shell->place, "the command")});
    else
        shell_add_sign(shell, SIGN_STRONG,
                       text_format("the script touches more than %d files", MAX_MENTIONS));
}

static void note_path(struct shell *shell, mention_vec *paths, const char *given)
{
    const char *path = shell_clean_path(shell, given);

    if (!is_known(path))
        shell->reading->history.files_may_appear = true;
    else if (!is_the_kernels(path) || path_is_under(path, "/dev/shm"))
        mention(shell, paths, path);
}

void shell_note_written(struct shell *shell, const char *path)
{
    note_path(shell, &shell->reading->history.written_paths, path);

    /* libcuda.so alone is only the linker's name for it. */
    if (strstr(path, "libcuda.so.") || fnmatch("*/cuda*/compat*", shell_path(shell, path), 0) == 0)
        shell_add_sign(shell, SIGN_STRONG, "the script changes the driver's libraries");
}

void shell_note_made(struct shell *shell, const char *path)
{
    note_path(shell, &shell->reading->history.made_paths, path);
}

void shell_note_library_names(struct shell *shell, string_vec words)
{
    vec_each (word, &words)
        if (strstr(*word, ".so"))
            mention(shell, &shell->reading->history.named_libraries, value_shown(*word));
}

/* Whether any of PATHS is PATH, or lies below it. */
static bool reaches_into(const mention_vec *paths, const char *path)
{
    vec_each (each, paths)
        if (text_equal(each->text, path) || path_is_under(each->text, path))
            return true;
    return false;
}

const char *shell_where_written(const struct shell *shell, const char *path)
{
    const mention_vec *written_paths = &shell->reading->history.written_paths;
    if (!written_paths->count)
        return NULL;

    path = shell_clean_path(shell, path);
    vec_each (written, written_paths)
        if (text_equal(path, written->text) || path_is_under(path, written->text))
            return written->place;
    return NULL;
}

/* Whether the script has touched PATH, or anything in it. */
static bool is_touched(const struct shell *shell, const char *path)
{
    const struct history *history = &shell->reading->history;
    if (!history->written_paths.count && !history->made_paths.count)
        return false;

    path = shell_clean_path(shell, path);
    return shell_where_written(shell, path) || reaches_into(&history->written_paths, path) ||
           reaches_into(&history->made_paths, path);
}

bool shell_may_have_made(const struct shell *shell, const char *path)
{
    return shell->reading->history.files_may_appear || is_touched(shell, path);
}

enum truth shell_file_exists(const struct shell *shell, const char *path)
{
    if (!*path)
        return NO;

    const char *whole = shell_path(shell, path);
    if (!is_known(whole) || shell_where_written(shell, whole))
        return MAYBE;
    if (file_exists(shell_root(shell), whole))
        return YES;
    if (is_the_kernels(whole) || shell_may_have_made(shell, whole))
        return MAYBE;
    return NO;
}

bool has_wildcard(const char *pattern)
{
    for (; *pattern; pattern++) {
        if (pattern[0] == '\\' && pattern[1])
            pattern++;
        else if (strchr("*?(", *pattern) || (*pattern == '[' && strchr(pattern, ']')))
            return true;
    }
    return false;
}

/* Adds the paths that match PATTERN below PREFIX, which is empty or ends in a slash. False if they cannot be
 * told. */
static bool add_matches(struct shell *shell, const char *prefix, const char *pattern, string_vec *paths)
{
    if (!has_wildcard(pattern)) {
        const char *path = text_format("%s%s", prefix, pattern);
        if (file_exists(shell_root(shell), shell_path(shell, path)))
            vec_push(paths, path);
        return !strchr(pattern, '\\');
    }

    const char *first = text_until(pattern, "/");
    const char *rest = text_after(pattern, "/");
    if (!shell_spend(shell, 1))
        return false;
    if (rest && !has_wildcard(first) && !strchr(first, '\\'))
        return add_matches(shell, text_format("%s%s/", prefix, first), rest, paths);

    const char *directory = shell_clean_path(shell, prefix);
    if (!is_known(directory) || is_the_kernels(path_join(directory, "*")) || is_touched(shell, directory))
        return false;

    string_vec names = file_list(shell_root(shell), shell_path(shell, prefix), "[!.]*");
    if (*first == '.' || !shell_spend(shell, STEPS_FOR_A_DIRECTORY + names.count))
        return false;

    vec_each (name, &names) {
        enum truth matches = value_matches(*name, first);
        if (matches == YES && !rest)
            vec_push(paths, text_format("%s%s", prefix, *name));
        else if (matches == MAYBE ||
                 (matches == YES && !add_matches(shell, text_format("%s%s/", prefix, *name), rest, paths)))
            return false;
    }
    return true;
}

/* A shell puts 10-b before 9-a, which strings_sort does not. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

string_vec shell_glob(struct shell *shell, const char *pattern)
{
    string_vec paths = {0};
    if (strlen(pattern) >= PATH_MAX || !add_matches(shell, "", pattern, &paths))
        return words_of(UNKNOWN_WORDS);

    if (paths.count)
        qsort((void *)paths.items, paths.count, sizeof *paths.items, compare_names);
    return paths;
}

const char *shell_read_file(const struct shell *shell, const char *path)
{
    const char *whole = shell_path(shell, path);
    struct stat status;
    if (shell_file_exists(shell, whole) != YES || is_the_kernels(whole) ||
        !file_stat(shell_root(shell), whole, &status))
        return UNKNOWN;

    const char *text = file_head(shell_root(shell), whole, MAX_FILE_SIZE);
    if (!text || strlen(text) != (size_t)status.st_size)
        return UNKNOWN;
    return text;
}

struct found_program shell_find_program(const struct shell *shell, const char *name)
{
    string_vec directories = words_of(".");
    if (!strchr(name, '/'))
        directories = text_split(text_or(shell_get(shell, "PATH"), "/bin:/usr/bin"), ":");

    bool is_in_doubt = false;
    bool may_appear = false;
    bool is_made = false;
    vec_each (directory, &directories) {
        const char *path = shell_path(shell, path_join(**directory ? *directory : ".", name));
        shell->reading->steps++;
        if (!is_known(path)) {
            is_in_doubt = true;
            continue;
        }

        /* A file that is named by its path may have had `chmod +x`. */
        bool may_be_made = shell_may_have_made(shell, path);
        if (file_is_executable(shell_root(shell), path) ||
            (may_be_made && strchr(name, '/') && file_exists(shell_root(shell), path)))
            return (struct found_program){path, !is_in_doubt, false};
        may_appear |= may_be_made;
        is_made |= strchr(name, '/') ? may_be_made : shell_where_written(shell, path) != NULL;
    }

    /* The container runtime brings nvidia-smi, so an image says nothing of it. */
    may_appear |= text_equal(path_name(name), "nvidia-smi");
    return (struct found_program){NULL, !is_in_doubt && !may_appear, is_made};
}

enum truth shell_print_program(struct shell *shell, const char *name)
{
    struct found_program found = shell_find_program(shell, name);
    if (!found.path && found.is_certain)
        return NO;

    bool is_exact = found.is_certain && !strchr(name, '/');
    shell_print(shell, is_exact ? text_format("%s\n", found.path) : UNKNOWN);
    return found.path ? YES : MAYBE;
}

enum truth shell_change_directory(struct shell *shell, const char *path)
{
    const char *directory = shell_clean_path(shell, path);
    enum truth exists = shell_file_exists(shell, directory);
    if (exists == NO || (exists == YES && !file_is_directory(shell_root(shell), directory)))
        return NO;

    /* dash does not look at the names before a `..`, and bash does. */
    if (exists == YES && shell_file_exists(shell, path) != YES)
        directory = UNKNOWN;

    shell_trace(shell, "changes to the directory %s", directory);
    shell_export(shell, "OLDPWD", shell->directory);
    shell_export(shell, "PWD", directory);
    shell->directory = directory;
    return is_known(directory) && file_is_directory(shell_root(shell), directory) ? YES : MAYBE;
}

/* NULL if it has no entry, or if the script may have changed that. */
static const struct account *named_account(const struct shell *shell, const char *user)
{
    const struct account *account = account_find(shell_root(shell), user);
    return account && account->has_name && !shell_where_written(shell, "/etc/passwd") ? account : NULL;
}

const char *shell_user_id(const struct shell *shell)
{
    /* A saved image may be started as anyone. */
    if (!shell->user)
        return shell_root(shell)->tree ? UNKNOWN : text_format("%ju", (uintmax_t)geteuid());

    const char *user = text_until(shell->user, ":");
    if (text_to_int(user, -1) >= 0)
        return user;

    const struct account *account = named_account(shell, user);
    return account ? text_format("%u", account->id) : UNKNOWN;
}

const char *shell_users_home(const struct shell *shell)
{
    const char *user = shell->user ? text_until(shell->user, ":") : shell_user_id(shell);
    const struct account *account = named_account(shell, user);
    return account ? account->home : UNKNOWN;
}

const char *shell_home(const struct shell *shell)
{
    const char *home = shell_get(shell, "HOME");
    return home ? home : shell_users_home(shell);
}
