#include "fuzz.h"

#include "image/loader/image.h"

static void fuzz(const char *data, size_t size)
{
    struct ldcache cache = ldcache_parse((struct reader){arena_copy(data, size), size, false});
    text_join(&cache.paths, ":");
}
