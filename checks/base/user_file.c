#include "base/user_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

enum { LONGEST_MARK = 3, UTF16_UNIT_SIZE = 2, MAX_UTF8_BYTES_PER_UNIT = 3 };

/* UCS-2 is the part of UTF-16 that a static glibc can convert. It lacks only such characters as emoji. */
static const struct byte_order_mark {
    const char *bytes;
    const char *encoding; /* NULL if it needs no converting */
} marks[] = {{"\xef\xbb\xbf", NULL}, {"\xff\xfe", "UCS-2LE"}, {"\xfe\xff", "UCS-2BE"}};

struct decoder {
    FILE *source;
    iconv_t converter;
};

int user_file_open(const char *path)
{
    if (text_equal(path, "-"))
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

ssize_t user_file_read(int fd, void *buffer, size_t size)
{
    for (;;) {
        ssize_t got = read(fd, buffer, size);
        if (got >= 0 || (errno != EINTR && errno != EAGAIN))
            return got;
        (void)poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    }
}

static ssize_t read_descriptor(void *fd, char *buffer, size_t size)
{
    return user_file_read(*(int *)fd, buffer, size);
}

static int close_descriptor(void *fd)
{
    return close(*(int *)fd);
}

static ssize_t read_decoded(void *cookie, char *buffer, size_t size)
{
    const struct decoder *decoder = cookie;
    char *end = buffer;

    while (end == buffer && !feof(decoder->source)) {
        char units[BUFSIZ];
        size_t wanted = MIN(sizeof units / UTF16_UNIT_SIZE, size / MAX_UTF8_BYTES_PER_UNIT);
        size_t length = fread(units, UTF16_UNIT_SIZE, wanted, decoder->source) * UTF16_UNIT_SIZE;
        if (ferror(decoder->source))
            return -1;

        char *next = units;
        (void)iconv(decoder->converter, &next, &length, &end, &size);
    }
    return end - buffer;
}

static int close_decoder(void *cookie)
{
    const struct decoder *decoder = cookie;
    (void)iconv_close(decoder->converter);
    return fclose(decoder->source);
}

static const struct byte_order_mark *mark_of(const void *data, size_t size)
{
    array_each (mark, marks)
        if (size >= strlen(mark->bytes) && memcmp(data, mark->bytes, strlen(mark->bytes)) == 0)
            return mark;
    return NULL;
}

bool starts_with_byte_order_mark(const void *data, size_t size)
{
    return mark_of(data, size) != NULL;
}

/* Returns the encoding that the mark names, or NULL for UTF-8. */
static const char *skip_mark(FILE *file)
{
    unsigned char start[LONGEST_MARK];
    size_t length = fread(start, 1, sizeof start, file);
    const struct byte_order_mark *mark = mark_of(start, length);

    size_t skipped = mark ? strlen(mark->bytes) : 0;
    for (; length > skipped; length--)
        (void)ungetc(start[length - 1], file);
    return mark ? mark->encoding : NULL;
}

/* It takes FILE over. */
static FILE *decoded(FILE *file)
{
    static const cookie_io_functions_t decoding = {.read = read_decoded, .close = close_decoder};

    const char *encoding = file ? skip_mark(file) : NULL;
    if (!encoding)
        return file;

    struct decoder decoder = {.source = file, .converter = iconv_open("UTF-8//IGNORE", encoding)};
    if ((intptr_t)decoder.converter == -1) {
        (void)fclose(file);
        return NULL;
    }
    return fopencookie(arena_copy(&decoder, sizeof decoder), "r", decoding);
}

FILE *user_text_open(const char *path)
{
    static const cookie_io_functions_t plain = {.read = read_descriptor, .close = close_descriptor};

    int fd = user_file_open(path);
    return fd < 0 ? NULL : decoded(fopencookie(arena_copy(&fd, sizeof fd), "r", plain));
}

FILE *user_text_of(char *bytes, size_t length)
{
    return bytes ? decoded(fmemopen(bytes, length, "r")) : NULL;
}

const char *user_text_read(FILE *file, size_t limit, size_t *length)
{
    if (!file)
        return NULL;

    struct buffer text = {0};
    char chunk[BUFSIZ];
    do
        buffer_append(&text, chunk, fread(chunk, 1, MIN(sizeof chunk, limit - text.length), file));
    while (text.length < limit && !feof(file) && !ferror(file));

    bool has_failed = ferror(file);
    (void)fclose(file);
    *length = text.length;
    return has_failed ? NULL : buffer_text(&text);
}
