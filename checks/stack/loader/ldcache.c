#include "stack/loader/ldcache.h"

#include <elf.h>

/* From glibc's dl-cache.h. */
static const char old_magic[] = "ld.so-1.7.0", new_magic[] = "glibc-ld.so.cache1.1";
enum { OLD_HEADER = 16, OLD_ENTRY = 12, NEW_HEADER = 48, NEW_ENTRY = 24 };
enum { FLAGS_X86_64 = 0x0303, FLAGS_AARCH64 = 0x0a03 };

struct table {
    struct reader entries, strings;
    uint64_t count, entry_size;
};

static bool starts_with(struct reader bytes, const char *magic)
{
    return reader_at(&bytes, 0, strlen(magic)) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static struct table find_table(struct reader bytes)
{
    if (starts_with(bytes, old_magic)) {
        uint64_t count = reader_u32(&bytes, 12), end = OLD_HEADER + count * OLD_ENTRY;
        struct reader appended = reader_slice(bytes, (end + 7) & ~(uint64_t)7, UINT64_MAX);
        if (!starts_with(appended, new_magic))
            return (struct table){reader_slice(bytes, OLD_HEADER, UINT64_MAX),
                                  reader_slice(bytes, end, UINT64_MAX), count, OLD_ENTRY};
        bytes = appended;
    }
    if (!starts_with(bytes, new_magic))
        return (struct table){0};
    return (struct table){reader_slice(bytes, NEW_HEADER, UINT64_MAX), bytes, reader_u32(&bytes, 20),
                          NEW_ENTRY};
}

struct ldcache ldcache_parse(struct reader bytes)
{
    struct ldcache cache = {0};
    struct table table = find_table(bytes);
    if (!reader_at(&table.entries, 0, table.count * table.entry_size))
        return cache;
    /* Backwards, so that each name's list ends up in the file's order. */
    for (uint64_t index = table.count; index--;) {
        uint64_t at = index * table.entry_size;
        struct reader strings = table.strings;
        struct ldcache_entry entry = {.flags = reader_u32(&table.entries, at),
                                      .name = reader_string(&strings, reader_u32(&table.entries, at + 4)),
                                      .path = reader_string(&strings, reader_u32(&table.entries, at + 8))};
        if (strings.bad)
            continue;
        entry.hwcaps = text_until(text_after(entry.path, "/glibc-hwcaps/"), "/");
        entry.next = map_get(&cache.first_by_name, entry.name);
        map_put(&cache.first_by_name, entry.name, arena_copy(&entry, sizeof entry));
        vec_push(&cache.paths, entry.path);
    }
    return cache;
}

bool ldcache_entry_suits(const struct ldcache_entry *entry, uint16_t machine)
{
    return entry->flags == (machine == EM_AARCH64 ? FLAGS_AARCH64 : FLAGS_X86_64);
}
