#include "host/memory.h"

#include "base/path.h"
#include "base/quantity.h"

#include <sys/sysinfo.h>

/* The path of the cgroup that has the memory controller: in v1 where it is listed, and otherwise in v2. */
static const char *own_cgroup(const char *proc_cgroup, bool *is_v1)
{
    const char *unified = NULL;
    string_vec lines = text_words(proc_cgroup, "\n");
    vec_each (line, &lines) {
        const char *rest = text_after(*line, ":"), *path = text_after(rest, ":");
        string_vec controllers = text_words(text_until(rest, ":"), ",");
        *is_v1 = path && strings_contain(&controllers, "memory");
        if (*is_v1)
            return path;
        if (text_starts_with(*line, "0::"))
            unified = path;
    }
    return unified;
}

string_vec memory_cgroup_directories(const char *proc_cgroup, const char *proc_mountinfo)
{
    enum { ROOT_FIELD = 3, MOUNT_POINT_FIELD = 4 };
    string_vec directories = {0}, lines = text_words(proc_mountinfo, "\n");
    bool is_v1 = false;
    const char *cgroup = own_cgroup(proc_cgroup, &is_v1);
    vec_each (line, &lines) {
        const char *options = text_after(*line, is_v1 ? " - cgroup " : " - cgroup2 ");
        string_vec fields = text_words(options ? *line : NULL, " "), controllers = text_words(options, " ,");
        if (!cgroup || fields.count <= MOUNT_POINT_FIELD ||
            (is_v1 && !strings_contain(&controllers, "memory")))
            continue;
        /* A container's mount shows a subtree, while /proc may give the path from the host's root. */
        const char *shown = fields.items[ROOT_FIELD], *mount_point = fields.items[MOUNT_POINT_FIELD];
        string_vec below = text_words(
            path_is_under(cgroup, shown) && !strstr(cgroup, "..") ? cgroup + strlen(shown) : "", "/");
        directories.count = 0; /* A later mount hides an earlier one. */
        for (; below.count; below.count--)
            vec_push(&directories, path_join(mount_point, text_join(&below, "/")));
        vec_push(&directories, mount_point);
    }
    return directories;
}

static bool number_after(const char *text, const char *label, uint64_t *number)
{
    const char *value = text_after(text, label);
    return value && text_to_number(text_until(value + strspn(value, " \t"), " \n"), number);
}

static bool read_number(const struct root *root, const char *directory, const char *name, const char *label,
                        uint64_t *number)
{
    return number_after(file_text(root, path_join(directory, name)), label, number);
}

struct memory memory_read(const struct root *root)
{
    static const uint64_t v1_unlimited = (uint64_t)1 << 62;
    struct memory memory = {.limit = SIZE_UNLIMITED};
    struct sysinfo system;
    if (number_after(file_text(root, "/proc/meminfo"), "MemTotal:", &memory.machine))
        memory.machine *= KIB;
    else if (sysinfo(&system) == 0)
        memory.machine = (uint64_t)system.totalram * system.mem_unit;

    string_vec directories = memory_cgroup_directories(file_text(root, "/proc/self/cgroup"),
                                                       file_text(root, "/proc/self/mountinfo"));
    if (!directories.count)
        directories = text_words("/sys/fs/cgroup/memory /sys/fs/cgroup", " ");
    bool counted = false;
    vec_each (directory, &directories) {
        uint64_t limit = SIZE_UNLIMITED, inherited = SIZE_UNLIMITED;
        if (!read_number(root, *directory, "memory.max", "", &limit) &&
            read_number(root, *directory, "memory.limit_in_bytes", "", &limit))
            read_number(root, *directory, "memory.stat", "hierarchical_memory_limit ", &inherited);
        memory.sees_cgroup |= file_exists(root, path_join(*directory, "cgroup.procs"));
        limit = inherited < limit ? inherited : limit;
        if (limit < memory.limit && limit < v1_unlimited)
            memory.limit = limit;
        if (!memory.peak && !read_number(root, *directory, "memory.peak", "", &memory.peak))
            read_number(root, *directory, "memory.max_usage_in_bytes", "", &memory.peak);
        counted = counted ||
                  read_number(root, *directory, "memory.events", "\noom_kill ", &memory.oom_kills) ||
                  read_number(root, *directory, "memory.oom_control", "\noom_kill ", &memory.oom_kills);
    }
    return memory;
}
