/* The machine's memory, and this container's cgroup limit on it, in cgroup v1 or v2. */
#pragma once

#include "base/files.h"

struct memory {
    uint64_t machine;   /* 0 if unknown */
    uint64_t available; /* the page cache included; 0 if unknown */
    uint64_t limit;     /* SIZE_UNLIMITED if there is none */
    bool sees_cgroup;
    uint64_t peak; /* 0 if unknown */
    bool counts_oom_kills;
    uint64_t oom_kills;
};

struct memory memory_read(const struct root *root);
/* How often the out-of-memory killer has struck in this cgroup or, where that cannot be seen, on the host. */
uint64_t memory_oom_kills(const struct root *root);
/* The directories of the process's memory cgroup and of those above it, innermost first. */
string_vec memory_cgroup_directories(const char *proc_cgroup, const char *proc_mountinfo);
