#include "base/user_file.h"

#include "base/quantity.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_MARK "\xff\xfe"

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

static bool read_all(int fd, size_t limit, struct buffer *content, struct error *error)
{
    char chunk[64 * KIB];
    for (;;) {
        ssize_t got = user_file_read(fd, chunk, sizeof chunk);
        if (got < 0)
            return error_set(error, "%s", strerror(errno));
        if (got == 0)
            return true;
        if ((size_t)got > limit - content->length)
            return error_set(error, "it is larger than the limit of %s", size_text(limit));
        buffer_append(content, chunk, (size_t)got);
    }
}

/* Windows PowerShell's `>` writes UTF-16. UCS-2 is the part of it that a static glibc can convert. */
static struct buffer from_utf16(struct buffer content)
{
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UCS-2LE");
    if ((intptr_t)converter == -1)
        return content;

    size_t room = content.length * 2;
    char *text = arena_alloc(room + 1);
    char *end = text;
    (void)iconv(converter, &content.data, &content.length, &end, &room);
    (void)iconv_close(converter);
    return (struct buffer){.data = text, .length = (size_t)(end - text)};
}

const char *user_file_text(const char *path, size_t limit, struct error *error)
{
    int fd = user_file_open(path);
    if (fd < 0) {
        error->message = text_format("%s", strerror(errno));
        return NULL;
    }

    struct buffer content = {0};
    bool was_read = read_all(fd, limit, &content, error);
    (void)close(fd);
    if (!was_read)
        return NULL;

    if (text_starts_with(content.data, UTF16_MARK))
        content = from_utf16(content);
    const char *text = buffer_text(&content);
    if (strlen(text) != content.length) {
        error->message = "it is not text in UTF-8";
        return NULL;
    }

    if (text_starts_with(text, UTF8_MARK))
        text += strlen(UTF8_MARK);
    return text;
}
