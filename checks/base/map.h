/* A hash table from strings to pointers. A zeroed one is empty. Keys are not copied. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct map_slot {
    const char *key;
    void *value;
};

struct map {
    struct map_slot *slots;
    size_t count; /* of keys, also those whose value is NULL */
    size_t capacity;
};

void *map_get(const struct map *map, const char *key);
/* A NULL value makes the key read as absent. */
void map_put(struct map *map, const char *key, void *value);
/* Leaves a key alone that has a value, and then returns false. */
bool map_add(struct map *map, const char *key, const void *value);

/* The slot after PREVIOUS that holds a value, in no particular order. Start with NULL, which is also what
 * follows the last. Values may be changed on the way, but no key may be added. */
struct map_slot *map_next(const struct map *map, const struct map_slot *previous);
#define map_each(slot, map) \
    for (struct map_slot *slot = map_next(map, NULL); slot; slot = map_next(map, slot))
