/* A hash table from strings to pointers. A zeroed one is empty. Keys are not copied. */
#pragma once

#include <stddef.h>

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

void *map_get(const struct map *map, const char *key);
void map_put(struct map *map, const char *key, void *value);
