/* One GPU node, as a list of the fleet describes it. */
#pragma once

#include "base/version.h"

/* The list may lack anything but the name. */
struct listed_node {
    const char *name;
    const char *gpu;
    int capability;
    const char *driver;
};

typedef VEC(struct listed_node) listed_node_vec;

/* TEXT may be NULL. */
static inline bool is_driver_version(const char *text)
{
    enum { OLDEST_BRANCH = 300, NEWEST_BRANCH = 999 };
    struct version version;
    const char *rest = version_scan(text_or(text, ""), '.', &version);
    return !*rest && version.part[0] >= OLDEST_BRANCH && version.part[0] <= NEWEST_BRANCH;
}
