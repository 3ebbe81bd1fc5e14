#include "fuzz.h"

#include "image/loader/image.h"

static void fuzz(const char *data, size_t size)
{
    struct reader cache = {arena_copy(data, size), size, false};
    string_vec paths = ldcache_paths(cache, &(struct glibc){0}, NULL);
    text_join(&paths, ":");
    ldcache_find(cache, &(struct glibc){0}, "libc.so.6");
}
