#include "base/map.h"

#include "base/arena.h"

#include <stdint.h>
#include <string.h>

/* A power of two, as every later capacity is. */
enum { FIRST_CAPACITY = 4 };

static uint64_t fnv1a_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *c = text; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
    return hash;
}

/* The slot that holds KEY, or the free one where it belongs. */
static struct map_slot *find_slot(const struct map *map, const char *key)
{
    for (uint64_t position = fnv1a_hash(key);; position++) {
        struct map_slot *slot = &map->slots[position & (map->capacity - 1)];
        if (!slot->key || strcmp(slot->key, key) == 0)
            return slot;
    }
}

void *map_get(const struct map *map, const char *key)
{
    if (!map->count)
        return NULL;
    return find_slot(map, key)->value;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = FIRST_CAPACITY;
    if (old.capacity)
        map->capacity = old.capacity * 2;
    map->slots = arena_alloc(map->capacity * sizeof *map->slots);

    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find_slot(map, old.slots[i].key) = old.slots[i];
}

void map_put(struct map *map, const char *key, void *value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);

    struct map_slot *slot = find_slot(map, key);
    if (!slot->key)
        map->count++;
    *slot = (struct map_slot){.key = key, .value = value};
}

bool map_add(struct map *map, const char *key, const void *value)
{
    bool is_new = !map_get(map, key);
    if (is_new)
        map_put(map, key, (void *)value);
    return is_new;
}

struct map_slot *map_next(const struct map *map, const struct map_slot *previous)
{
    size_t index = 0;
    if (previous)
        index = (size_t)(previous - map->slots) + 1;

    for (; index < map->capacity; index++)
        if (map->slots[index].value)
            return &map->slots[index];
    return NULL;
}
