#include "base/path.h"

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return !slash ? "." : slash == path ? "/" : text_slice(path, (size_t)(slash - path));
}

const char *path_join(const char *directory, const char *name)
{
    if (*name == '/')
        return name;
    if (!*name || text_equal(name, "."))
        return directory;
    struct buffer path = {0};
    buffer_append(&path, directory, strlen(directory));
    buffer_append(&path, "/", !text_ends_with(directory, "/"));
    buffer_append(&path, name, strlen(name));
    return path.data;
}

bool path_is_under(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || text_ends_with(directory, "/"));
}
