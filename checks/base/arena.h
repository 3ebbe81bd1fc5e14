/* One arena per process. A check lives for seconds and then exits, so nothing is freed singly. */
#pragma once

#include <stddef.h>

/* Zeroed memory. Running out aborts the checker, which its parent reports. */
void *arena_alloc(size_t size) __attribute__((returns_nonnull));
void *arena_copy(const void *data, size_t size) __attribute__((returns_nonnull));
void arena_release_all(void);

#define arena_new(type) ((type *)arena_alloc(sizeof(type)))
