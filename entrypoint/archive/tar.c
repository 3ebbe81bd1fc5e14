/* libarchive parses the headers. Its decompression is not used, since it does not verify gzip's checksum. */
#include "archive/tar.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "io/print.h"

#include <archive.h>
#include <archive_entry.h>
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_UNPACKED_SIZE (256 * GIB)

enum { HEADER_SIZE = 512, MAGIC_OFFSET = 257 };
/* GNU tar, bsdtar and Python pad a file to a multiple of 10 KiB. Go adds nothing to the end marker. */
enum { END_MARKER_SIZE = 2 * HEADER_SIZE, USUAL_RECORD_SIZE = 10 * KIB, DISK_BLOCK_SIZE = 4 * KIB };
enum { WINDOW_SIZE = 128 * KIB };
/* Where only the headers are wanted, a larger read would mostly fetch the files between them. */
enum { IN_PLACE_READ_SIZE = 8 * KIB };

struct tar {
    struct archive *parser;
    struct stream *stream;
    const char *failure;
    uint64_t streamed_size;
    uint64_t end_of_data; /* Only zeros have been streamed since. */
    uint64_t size_of_files;
    bool has_names_of_gnu_tar; /* They start with "./", which no image builder's do. */

    /* For a tar on disk. */
    struct file_extent extent;
    uint64_t position;
    bool is_in_place;

    /* The bytes of the current file that were read ahead. */
    uint8_t *window;
    struct reader ahead;
};

bool looks_like_tar(struct reader head)
{
    static const uint8_t end_marker[HEADER_SIZE];
    if (looks_compressed(head))
        return true;

    const uint8_t *header = reader_at(&head, 0, HEADER_SIZE);
    if (!header)
        return false;
    return memcmp(header + MAGIC_OFFSET, "ustar", strlen("ustar")) == 0 ||
           memcmp(header, end_marker, HEADER_SIZE) == 0;
}

bool tar_is_plain(struct file_extent extent)
{
    uint8_t head[HEADER_SIZE];
    ssize_t got = pread(extent.fd, head, MIN(sizeof head, extent.size), (off_t)extent.offset);
    return got >= 0 && !looks_compressed((struct reader){.data = head, .size = (uint64_t)got});
}

void tar_fail(struct tar *tar, const char *format, ...)
{
    if (!tar->failure)
        FORMAT_INTO(tar->failure, format);
}

static void fail_as_parser_says(struct tar *tar)
{
    const char *reason = text_or(archive_error_string(tar->parser), "no reason given");
    if (strcasestr(reason, "truncated"))
        tar_fail(tar, "it is cut short");
    else if (!archive_format(tar->parser))
        tar_fail(tar, "it is not a tar file");
    else
        tar_fail(tar, "it is corrupt (%s)", reason);
}

static void check_size(struct tar *tar, uint64_t size)
{
    if (size > MAX_UNPACKED_SIZE)
        tar_fail(tar, "it unpacks to more than the limit of %s", size_text(MAX_UNPACKED_SIZE));
}

static struct {
    double started;
    uint64_t total;
    _Atomic uint64_t read;
} progress;

void tar_show_progress(uint64_t total)
{
    progress.started = clock_now();
    progress.total = total;
    progress.read = 0;
}

void tar_count_progress(uint64_t bytes)
{
    char activity[80];
    progress.read += bytes;
    if (progress.total)
        (void)snprintf(activity, sizeof activity, "reading the image: %ju%%",
                       (uintmax_t)(progress.read * 100 / progress.total));
    else
        (void)snprintf(activity, sizeof activity, "reading the image: %ju MiB",
                       (uintmax_t)(progress.read / MIB));
    print_progress(activity, clock_now() - progress.started);
}

static ssize_t read_extent(void *context, void *buffer, size_t size, struct error *error)
{
    struct tar *tar = context;
    size = MIN(size, tar->extent.size - tar->position);
    if (tar->is_in_place)
        size = MIN(size, IN_PLACE_READ_SIZE);

    ssize_t got = pread(tar->extent.fd, buffer, size, (off_t)(tar->extent.offset + tar->position));
    if (got < 0) {
        error->message = text_format("%s", strerror(errno));
        return -1;
    }

    tar->position += (uint64_t)got;
    if (!tar->is_in_place)
        tar_count_progress((uint64_t)got);
    return got;
}

static la_ssize_t feed_parser(struct archive *parser, void *context, const void **data)
{
    (void)parser;
    struct tar *tar = context;
    struct reader block = {0};
    struct error error;
    if (!stream_next(tar->stream, &block, &error))
        tar_fail(tar, "%s", error.message);

    uint64_t length = block.size;
    while (length && !block.data[length - 1])
        length--;
    if (length)
        tar->end_of_data = tar->streamed_size + length;

    tar->streamed_size += block.size;
    check_size(tar, tar->streamed_size);
    if (tar->failure)
        return ARCHIVE_FATAL;

    *data = block.data;
    return (la_ssize_t)block.size;
}

/* The parser reads whatever this does not skip. */
static la_int64_t skip_for_parser(struct archive *parser, void *context, la_int64_t request)
{
    (void)parser;
    struct tar *tar = context;
    uint64_t count = MIN((uint64_t)request, tar->extent.size - tar->position);
    tar->position += count;
    tar->streamed_size += count;
    return (la_int64_t)count;
}

static void start(struct tar *tar, struct stream_source source)
{
    tar->window = malloc(WINDOW_SIZE);
    tar->parser = archive_read_new();
    if (!tar->window || !tar->parser)
        abort(); /* out of memory, as in the arena */

    struct error error;
    tar->stream = stream_open(source, &error);
    if (!tar->stream) {
        tar_fail(tar, "%s", error.message);
        return;
    }

    (void)archive_read_support_format_empty(tar->parser);
    (void)archive_read_support_format_tar(tar->parser);
    archive_skip_callback *skip = tar->is_in_place ? skip_for_parser : NULL;
    if (archive_read_open2(tar->parser, tar, NULL, feed_parser, skip, NULL) != ARCHIVE_OK)
        fail_as_parser_says(tar);
}

struct tar *tar_open_extent(struct file_extent extent)
{
    struct tar *tar = arena_new(struct tar);
    tar->extent = extent;
    tar->is_in_place = tar_is_plain(extent);
    start(tar, (struct stream_source){.read = read_extent, .context = tar});
    return tar;
}

struct tar *tar_open_source(struct stream_source source)
{
    struct tar *tar = arena_new(struct tar);
    start(tar, source);
    return tar;
}

bool tar_close(struct tar *tar, struct error *error)
{
    (void)archive_read_free(tar->parser);
    if (tar->stream)
        stream_close(tar->stream);
    free(tar->window);

    error->message = tar->failure;
    return !tar->failure;
}

static struct tar_entry describe(const struct tar *tar, struct archive_entry *header)
{
    struct tar_entry entry = {
        .path = text_or(archive_entry_pathname(header), ""),
        .mode = archive_entry_mode(header),
        .owner = (uid_t)archive_entry_uid(header),
        .group = (gid_t)archive_entry_gid(header),
        .link_target = archive_entry_hardlink(header),
        .device = archive_entry_rdev(header),
    };
    entry.is_hard_link = entry.link_target != NULL;
    if (entry.is_hard_link)
        return entry;

    if (S_ISLNK(entry.mode))
        entry.link_target = text_or(archive_entry_symlink(header), "");
    if (S_ISREG(entry.mode))
        entry.size = (uint64_t)archive_entry_size(header);

    /* A sparse file is stored without its holes. */
    entry.has_extent = tar->is_in_place && !archive_entry_sparse_count(header);
    if (entry.has_extent) {
        uint64_t offset = (uint64_t)archive_filter_bytes(tar->parser, 0);
        entry.extent = (struct file_extent){
            .fd = tar->extent.fd, .offset = tar->extent.offset + offset, .size = entry.size};
    }
    return entry;
}

/* Whether a writer would have put so many zeros at the end of the file. mmdebstrap puts entries of its own in
 * front of GNU tar's, so their records may start anywhere. */
static bool is_padding(const struct tar *tar, uint64_t zeros)
{
    uint64_t size = tar->streamed_size;
    if (zeros < DISK_BLOCK_SIZE)
        return true;

    uint64_t padding = zeros - END_MARKER_SIZE;
    uint64_t largest_power_of_two_in_size = size & -size;
    bool has_records = size % USUAL_RECORD_SIZE == 0 || tar->has_names_of_gnu_tar;
    return padding < largest_power_of_two_in_size || (has_records && padding < USUAL_RECORD_SIZE);
}

/* Damage that zeroes a header looks like the end marker, and would lose the entries from there on. Reading
 * on also reaches the checksum of a compressed tar. */
static void check_end(struct tar *tar)
{
    uint64_t end_of_entries = (uint64_t)archive_read_header_position(tar->parser);

    const void *unused;
    while (tar->end_of_data <= end_of_entries && feed_parser(tar->parser, tar, &unused) > 0)
        continue;

    if (tar->end_of_data > end_of_entries || !is_padding(tar, tar->streamed_size - end_of_entries))
        tar_fail(tar, "it is corrupt: at byte %ju there are zeros where an entry should be",
                 (uintmax_t)end_of_entries);
}

bool tar_next(struct tar *tar, struct tar_entry *entry)
{
    if (tar->failure)
        return false;

    /* A warning is about a name outside ASCII, whose bytes then come unchanged, or about an attribute. */
    struct archive_entry *header;
    int status = archive_read_next_header(tar->parser, &header);
    if (status == ARCHIVE_EOF) {
        check_end(tar);
        return false;
    }
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
        fail_as_parser_says(tar);
        return false;
    }

    *entry = describe(tar, header);
    tar->has_names_of_gnu_tar = text_starts_with(archive_entry_pathname(header), "./");
    tar->ahead = (struct reader){.data = tar->window};
    check_size(tar, entry->size);
    tar->size_of_files += entry->size;
    check_size(tar, tar->size_of_files);
    return !tar->failure;
}

struct reader tar_peek(struct tar *tar, size_t at_least)
{
    assert(at_least <= WINDOW_SIZE / 2);
    if (tar->ahead.size >= at_least || tar->failure)
        return tar->ahead;

    size_t size = tar->ahead.size;
    memmove(tar->window, tar->ahead.data, size);

    la_ssize_t got = archive_read_data(tar->parser, tar->window + size, WINDOW_SIZE - size);
    if (got < 0)
        fail_as_parser_says(tar);
    else
        size += (size_t)got;

    tar->ahead = (struct reader){.data = tar->window, .size = size};
    return tar->ahead;
}

void tar_advance(struct tar *tar, uint64_t count)
{
    while (count && tar_peek(tar, 1).size) {
        uint64_t step = MIN(count, tar->ahead.size);
        tar->ahead = reader_slice(tar->ahead, step, UINT64_MAX);
        count -= step;
    }
}

static ssize_t read_current_file(void *context, void *buffer, size_t size, struct error *error)
{
    struct tar *tar = context;
    struct reader bytes = reader_slice(tar_peek(tar, 1), 0, size);
    if (tar->failure) {
        error->message = tar->failure;
        return -1;
    }
    if (!bytes.data)
        return 0;

    memcpy(buffer, bytes.data, bytes.size);
    tar_advance(tar, bytes.size);
    return (ssize_t)bytes.size;
}

struct stream_source tar_file_source(struct tar *tar)
{
    return (struct stream_source){.read = read_current_file, .context = tar};
}
