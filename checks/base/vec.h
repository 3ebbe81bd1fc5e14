/* Growable arrays in the arena. A zeroed one is empty. A push may move the items. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <string.h>

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

static inline void *vec_with_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;

    *capacity = 4;
    if (count)
        *capacity = count * 2;

    void *larger = arena_alloc(*capacity * item_size);
    if (count)
        memcpy(larger, items, count * item_size);
    return larger;
}

/* VEC is evaluated several times. */
#define vec_push(vec, ...)                                                                          \
    do {                                                                                            \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                          \
        (vec)->items = vec_with_room((vec)->items, (vec)->count, &(vec)->capacity, sizeof pushed_); \
        (vec)->items[(vec)->count++] = pushed_;                                                     \
    } while (0)

/* ITEM points at each element in turn. The body must not push to VEC. */
#define vec_each(item, vec) \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

#define vec_append(vec, other)  \
    vec_each (appended_, other) \
    vec_push(vec, *appended_)

#define array_count(array) (sizeof(array) / sizeof *(array))
#define array_each(item, array) \
    for (__typeof__(*(array)) *item = (array); item < (array) + array_count(array); item++)

typedef VEC(const char *) string_vec;
typedef VEC(int) int_vec;
