#include "base/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *open_table(const struct root *root, const char *path)
{
    const char *text = text_format("\n%s", text_or(file_text(root, path), ""));
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    if (!file)
        abort(); /* out of memory, as in the arena */
    return file;
}

static bool has_member(const struct group *group, const char *name)
{
    for (char *const *member = group->gr_mem; *member; member++)
        if (text_equal(*member, name))
            return true;
    return false;
}

/* The groups that are called NAME, and those that list MEMBER. Either may be NULL. */
static gid_vec find_groups(const struct root *root, const char *name, const char *member)
{
    gid_vec ids = {0};
    FILE *file = open_table(root, "/etc/group");
    for (const struct group *entry; (entry = fgetgrent(file));)
        if (text_equal(name, entry->gr_name) || has_member(entry, member))
            vec_push(&ids, entry->gr_gid);
    (void)fclose(file);
    return ids;
}

/* The first that has this name or number, or NULL. It is valid until the next call. */
static const struct passwd *find_entry(const struct root *root, const char *user)
{
    FILE *file = open_table(root, "/etc/passwd");
    const struct passwd *entry = fgetpwent(file);
    while (entry && !text_equal(user, entry->pw_name) && !text_equal(user, text_format("%u", entry->pw_uid)))
        entry = fgetpwent(file);
    (void)fclose(file);
    return entry;
}

const struct account *account_find(const struct root *root, const char *text)
{
    const char *user = text_until(text, ":");
    const char *group = text_or(text_after(text, ":"), "");
    const struct passwd *entry = find_entry(root, user);
    uint64_t number = entry ? entry->pw_uid : 0;
    if (!entry && (!text_to_number(user, &number) || number >= UINT32_MAX))
        return NULL;

    struct account account = {.id = (uid_t)number, .has_name = entry != NULL, .home = "/"};
    if (entry) {
        account.home = text_format("%s", text_or(entry->pw_dir, "/"));
        account.group = entry->pw_gid;
        account.other_groups = find_groups(root, NULL, entry->pw_name);
    }

    if (text_to_number(group, &number)) {
        account.group = (gid_t)number;
    } else if (*group) {
        gid_vec named = find_groups(root, group, NULL);
        if (!named.count)
            return NULL;
        account.group = named.items[0];
    }
    return arena_copy(&account, sizeof account);
}
