#include "host/job_user.h"

#include "base/accounts.h"
#include "base/path.h"
#include "known/variables.h"

#include <unistd.h>

static bool asks_a_directory_service(const struct root *root)
{
    string_vec lines = text_words(file_text(root, "/etc/nsswitch.conf"), "\n");
    vec_each (line, &lines) {
        string_vec sources = text_words(text_until(text_after(*line, "passwd:"), "#"), " \t");
        vec_each (source, &sources)
            if (text_starts_with(*line, "passwd:") && !text_is_one_of(*source, "files compat systemd"))
                return true;
    }
    return false;
}

/* Images for OpenShift add the entry as they start, or preload nss_wrapper. */
static bool may_get_an_entry(const struct command *command)
{
    vec_each (path, &command->written_paths)
        if (text_equal(path->text, "/etc/passwd"))
            return true;

    return environment_value(&command->environment, "NSS_WRAPPER_PASSWD") ||
           asks_a_directory_service(&command->image->root);
}

static bool has_name_in_variables(const struct stack *stack, const struct command *command)
{
    array_each (name, user_name_variables)
        if (environment_value(&stack->imports.environment, *name) ||
            strings_contain(&command->computed_variables, *name))
            return true;
    return false;
}

/* Whether the user can write the directory or, if it is absent, make it. */
static bool can_write(const struct command *command, uid_t user, bool is_us, const char *directory)
{
    const struct root *root = &command->image->root;
    const char *existing = path_join(command->image->working_directory, directory);
    struct stat status = {0};
    while (!file_stat(root, existing, &status) && !text_equal(existing, "/"))
        existing = path_directory(existing);

    if (is_us)
        return access(existing, W_OK) == 0;

    /* Another user's groups are not known, so any group will do. */
    return user == 0 || status.st_uid == user || (status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool can_write_cache(const struct stack *stack, const struct command *command,
                            const struct job_user *user, bool is_us)
{
    if (strings_contain(&command->computed_variables, "HOME") ||
        can_write(command, user->id, is_us, path_join(user->home, ".cache")))
        return true;

    array_each (variable, cache_variables) {
        const char *directory = environment_value(&stack->imports.environment, *variable);
        if (strings_contain(&command->computed_variables, *variable) ||
            (directory && can_write(command, user->id, is_us, directory)))
            return true;
    }
    return false;
}

/* A name or a number. NULL where it is not known, as after a script that may have made the user and its home.
 */
static const char *given_user(const struct command *command, bool is_other_image)
{
    const struct file_user *of_image = command->image->root.user;

    if (command->user)
        return command->indirect_through ? NULL : text_until(command->user, ":");
    if (is_other_image)
        return of_image ? text_format("%u", of_image->id) : NULL;
    return text_format("%u", geteuid());
}

struct job_user job_user_of(const struct stack *stack, const struct command *command, bool is_other_image)
{
    const struct account *account = account_find(&command->image->root, given_user(command, is_other_image));
    if (!account)
        return (struct job_user){0};

    struct job_user user = {
        .is_known = true,
        .id = account->id,
        .has_name = account->has_name || has_name_in_variables(stack, command) || may_get_an_entry(command),
        .home = text_or(environment_value(&stack->imports.environment, "HOME"), account->home),
    };

    user.can_write_cache = can_write_cache(stack, command, &user, !is_other_image && user.id == geteuid());
    return user;
}
