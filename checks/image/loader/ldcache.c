#include "image/loader/image.h"

#include <elf.h>

/* The layouts are those of glibc's dl-cache.h. A compat cache is an old one followed by a new one. */
static const char old_magic[] = "ld.so-1.7.0";
static const char new_magic[] = "glibc-ld.so.cache1.1";

enum { OLD_COUNT_AT = 12, OLD_HEADER_SIZE = 16, OLD_ENTRY_SIZE = 12 };
enum { NEW_COUNT_AT = 20, NEW_HEADER_SIZE = 48, NEW_ENTRY_SIZE = 24, NEW_ALIGNMENT = 8 };
enum { ENTRY_FLAGS_AT = 0, ENTRY_NAME_AT = 4, ENTRY_PATH_AT = 8 };
enum { FLAGS_X86_64 = 0x0303, FLAGS_AARCH64 = 0x0a03 };

struct table {
    struct reader entries;
    struct reader strings;
    uint64_t count;
    uint64_t entry_size;
};

static struct reader rest_from(struct reader bytes, uint64_t offset)
{
    return reader_slice(bytes, offset, UINT64_MAX);
}

static struct table new_table(struct reader bytes)
{
    struct table table = {
        .entries = rest_from(bytes, NEW_HEADER_SIZE),
        .strings = bytes,
        .entry_size = NEW_ENTRY_SIZE,
    };

    table.count = reader_u32(&bytes, NEW_COUNT_AT);
    return table;
}

static struct table find_table(struct reader bytes)
{
    if (reader_starts_with(bytes, new_magic))
        return new_table(bytes);
    if (!reader_starts_with(bytes, old_magic))
        return (struct table){0};

    uint64_t count = reader_u32(&bytes, OLD_COUNT_AT);
    uint64_t end = OLD_HEADER_SIZE + count * OLD_ENTRY_SIZE;
    struct reader appended = rest_from(bytes, (end + NEW_ALIGNMENT - 1) / NEW_ALIGNMENT * NEW_ALIGNMENT);
    if (reader_starts_with(appended, new_magic))
        return new_table(appended);

    return (struct table){
        .entries = rest_from(bytes, OLD_HEADER_SIZE),
        .strings = rest_from(bytes, end),
        .count = count,
        .entry_size = OLD_ENTRY_SIZE,
    };
}

string_vec ldcache_paths(struct reader cache, const struct glibc *glibc, const char *name)
{
    uint32_t flags = glibc->machine == EM_AARCH64 ? FLAGS_AARCH64 : FLAGS_X86_64;
    struct table table = find_table(cache);
    string_vec paths = {0};
    if (!reader_at(&table.entries, 0, table.count * table.entry_size))
        return paths;

    for (uint64_t at = 0; at < table.count * table.entry_size; at += table.entry_size) {
        struct reader strings = table.strings; /* A copy, so that one bad entry does not spoil the next. */
        if (name &&
            !text_equal(name, reader_string(&strings, reader_u32(&table.entries, at + ENTRY_NAME_AT))))
            continue;

        const char *path = reader_string(&strings, reader_u32(&table.entries, at + ENTRY_PATH_AT));
        if (!strings.bad && reader_u32(&table.entries, at + ENTRY_FLAGS_AT) == flags)
            vec_push(&paths, path);
    }
    return paths;
}

string_vec ldcache_find(struct reader cache, const struct glibc *glibc, const char *name)
{
    string_vec listed = ldcache_paths(cache, glibc, name);
    string_vec paths = {0};

    /* The plain entries come last, and have NULL for their level. */
    for (size_t level = 0; level <= glibc->hwcaps.count; level++)
        vec_each (path, &listed)
            if (text_equal(text_until(text_after(*path, "/glibc-hwcaps/"), "/"),
                           word_at(glibc->hwcaps, level)))
                vec_push(&paths, *path);
    return paths;
}
