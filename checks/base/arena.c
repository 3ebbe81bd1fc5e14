#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One block per allocation, so that AddressSanitizer sees every boundary. */
struct block {
    struct block *next;
    max_align_t data[];
};

static struct block *blocks;

void *arena_alloc(size_t size)
{
    struct block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        fputs("cudagate: out of memory\n", stderr);
        abort();
    }
    block->next = blocks;
    blocks = block;
    return block->data;
}

void *arena_copy(const void *data, size_t size)
{
    void *copy = arena_alloc(size);
    return size ? memcpy(copy, data, size) : copy;
}

void arena_release_all(void)
{
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}
