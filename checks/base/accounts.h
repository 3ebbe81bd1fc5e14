/* Users and groups, from /etc/passwd and /etc/group under a root. A static binary cannot ask NSS. */
#pragma once

#include "base/files.h"

struct account {
    uid_t id;
    bool has_name;
    const char *home; /* "/" for a number that has no entry, as under a container runtime */
    gid_t group;
    gid_vec other_groups; /* those that list its name */
};

/* TEXT is USER or USER:GROUP, each a name or a number, or is NULL. As for runc and gosu, a number needs no
 * entry, and a name that has none gives NULL. */
const struct account *account_find(const struct root *root, const char *text);
