/* One arena per process. A check lives for seconds and then exits, so nothing is freed singly. */
#pragma once

#include <stddef.h>

/* Zeroed memory. Running out aborts the checker, which its parent reports. */
void *arena_alloc(size_t size) __attribute__((returns_nonnull));
void *arena_copy(const void *data, size_t size) __attribute__((returns_nonnull));

#define arena_new(type) ((type *)arena_alloc(sizeof(type)))

/* The bytes now held, with their overhead. Code whose input decides how much it allocates compares this
 * with its value at the start, and gives up past a limit. */
size_t arena_size(void);

struct arena_mark {
    const struct arena_block *newest;
};

struct arena_mark arena_mark(void);
/* Frees all that was allocated since MARK. Nothing older may point to it: so no older vector, map or buffer
 * may have grown since, and no file may have been looked up under a root, which remembers its lookups. */
void arena_release_to(struct arena_mark mark);
