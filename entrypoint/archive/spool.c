#include "archive/layers.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void note_failure(struct spool *spool)
{
    if (!spool->failure)
        spool->failure = text_format("cannot write a temporary file in %s: %s. Set TMPDIR to a directory "
                                     "with room, or save the image with plain layers, which need none",
                                     spool->directory, strerror(errno));
}

int spool_descriptor(struct spool *spool)
{
    if (spool->is_open)
        return spool->fd;

    /* Not O_TMPFILE, which the overlay and network file systems of CI runners may lack. */
    char *path = text_format("%s/cudagate-XXXXXX", spool->directory);
    spool->fd = mkostemp(path, O_CLOEXEC);
    if (spool->fd < 0 || unlink(path) != 0)
        note_failure(spool);

    spool->is_open = true;
    return spool->fd;
}

void spool_write(struct spool *spool, struct reader bytes)
{
    spool->size += bytes.size;
    if (!spool->failure && !file_write_all(spool_descriptor(spool), bytes.data, bytes.size))
        note_failure(spool);
}

void spool_skip(struct spool *spool, uint64_t count)
{
    spool->size += count;
    if (count && lseek(spool_descriptor(spool), (off_t)spool->size, SEEK_SET) < 0)
        note_failure(spool);
}

void spool_finish(struct spool *spool)
{
    if (spool->is_open && ftruncate(spool->fd, (off_t)spool->size) != 0)
        note_failure(spool);
}

static bool is_all_zeros(struct reader bytes)
{
    return bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

void spool_copy(struct spool *spool, struct tar *tar, uint64_t count)
{
    while (count && !spool->failure) {
        struct reader bytes = reader_slice(tar_peek(tar, 1), 0, count);
        if (!bytes.size)
            return;

        if (bytes.size >= MIN_HOLE && is_all_zeros(bytes))
            spool_skip(spool, bytes.size);
        else
            spool_write(spool, bytes);
        tar_advance(tar, bytes.size);
        count -= bytes.size;
    }
}
