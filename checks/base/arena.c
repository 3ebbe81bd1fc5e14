#include "base/arena.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What malloc adds to a block on average, in its header and by rounding up. */
enum { MALLOC_OVERHEAD = 16 };

/* One block per allocation, so that AddressSanitizer sees every boundary. */
struct arena_block {
    struct arena_block *older;
    size_t cost;
    max_align_t data[];
};

/* Atomic, because both threads of a parallel_for allocate. Only one thread is there to release. */
static struct arena_block *_Atomic newest;
static atomic_size_t total_cost;

void *arena_alloc(size_t size)
{
    struct arena_block *block = NULL;
    if (size < SIZE_MAX / 2)
        block = calloc(1, sizeof *block + size);
    if (!block) {
        (void)fputs("cudagate: out of memory\n", stderr);
        abort();
    }

    block->cost = sizeof *block + size + MALLOC_OVERHEAD;
    block->older = atomic_exchange(&newest, block);
    total_cost += block->cost;
    return block->data;
}

void *arena_copy(const void *data, size_t size)
{
    void *copy = arena_alloc(size);
    if (size)
        memcpy(copy, data, size);
    return copy;
}

size_t arena_size(void)
{
    return total_cost;
}

struct arena_mark arena_mark(void)
{
    return (struct arena_mark){.newest = newest};
}

void arena_release_to(struct arena_mark mark)
{
    while (newest != mark.newest) {
        assert(newest); /* Otherwise the mark itself was released earlier. */
        struct arena_block *block = newest;
        newest = block->older;
        total_cost -= block->cost;
        free(block);
    }
}
