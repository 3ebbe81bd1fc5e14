#include "image/loader/image.h"

#include <elf.h>

/* The layouts are those of glibc's dl-cache.h. A compat cache is an old one followed by a new one. */
static const char old_magic[] = "ld.so-1.7.0";
static const char new_magic[] = "glibc-ld.so.cache1.1";

enum { OLD_COUNT_AT = 12, OLD_HEADER_SIZE = 16, OLD_ENTRY_SIZE = 12 };
enum { NEW_COUNT_AT = 20, NEW_HEADER_SIZE = 48, NEW_ENTRY_SIZE = 24, NEW_ALIGNMENT = 8 };
enum { ENTRY_FLAGS_AT = 0, ENTRY_NAME_AT = 4, ENTRY_PATH_AT = 8 };
enum { FLAGS_X86_64 = 0x0303, FLAGS_AARCH64 = 0x0a03 };

struct entry {
    const char *path;
    const char *hwcaps; /* the glibc-hwcaps subdirectory that it lies in, or NULL */
    uint32_t flags;
    struct entry *next; /* the next of the same name */
};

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

static void prepend_entry(struct ldcache *cache, struct table table, uint64_t index)
{
    uint64_t at = index * table.entry_size;
    const char *name = reader_string(&table.strings, reader_u32(&table.entries, at + ENTRY_NAME_AT));
    struct entry entry = {
        .flags = reader_u32(&table.entries, at + ENTRY_FLAGS_AT),
        .path = reader_string(&table.strings, reader_u32(&table.entries, at + ENTRY_PATH_AT)),
    };
    if (table.strings.bad)
        return;

    entry.hwcaps = text_until(text_after(entry.path, "/glibc-hwcaps/"), "/");
    entry.next = map_get(&cache->first_by_name, name);
    map_put(&cache->first_by_name, name, arena_copy(&entry, sizeof entry));
    vec_push(&cache->paths, entry.path);
}

struct ldcache ldcache_parse(struct reader bytes)
{
    struct ldcache cache = {0};
    struct table table = find_table(bytes);
    if (!reader_at(&table.entries, 0, table.count * table.entry_size))
        return cache;

    /* Backwards, so that each name's list ends up in the file's order. */
    for (uint64_t left = table.count; left > 0; left--)
        prepend_entry(&cache, table, left - 1);
    return cache;
}

string_vec ldcache_find(const struct ldcache *cache, const struct glibc *glibc, const char *name)
{
    const struct entry *first = map_get(&cache->first_by_name, name);
    uint32_t flags = glibc->machine == EM_AARCH64 ? FLAGS_AARCH64 : FLAGS_X86_64;
    string_vec paths = {0};

    /* The plain entries come last, and have NULL for their level. */
    for (size_t level = 0; level <= glibc->hwcaps.count; level++)
        for (const struct entry *entry = first; entry; entry = entry->next)
            if (entry->flags == flags && text_equal(entry->hwcaps, word_at(glibc->hwcaps, level)))
                vec_push(&paths, entry->path);
    return paths;
}
