#include "base/map.h"

#include "base/arena.h"

#include <stdint.h>
#include <string.h>

struct map_slot {
    const char *key;
    void *value;
};

static struct map_slot *find_slot(const struct map *map, const char *key)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (const char *c = key; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
    for (;; hash++) {
        struct map_slot *slot = &map->slots[hash & (map->capacity - 1)];
        if (!slot->key || strcmp(slot->key, key) == 0)
            return slot;
    }
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 32;
    map->slots = arena_alloc(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find_slot(map, old.slots[i].key) = old.slots[i];
}

void map_put(struct map *map, const char *key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
}
