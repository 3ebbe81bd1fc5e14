/* The one gate for untrusted bytes. Parsers hold offsets, never struct pointers. Failure is sticky:
 * read a whole record, then test `bad` once. Both supported machines are little-endian. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *data;
    uint64_t size;
    bool bad;
};

static inline const uint8_t *reader_at(struct reader *reader, uint64_t offset, uint64_t length)
{
    /* Not `offset + length`, which could wrap. */
    if (!reader->data || offset > reader->size || length > reader->size - offset)
        reader->bad = true;

    if (reader->bad)
        return NULL;
    return reader->data + offset;
}

static inline uint64_t reader_number(struct reader *reader, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    const uint8_t *bytes = reader_at(reader, offset, width);
    if (bytes)
        memcpy(&value, bytes, width);
    return value;
}

#define reader_u8(reader, offset) ((uint8_t)reader_number(reader, offset, 1))
#define reader_u16(reader, offset) ((uint16_t)reader_number(reader, offset, 2))
#define reader_u32(reader, offset) ((uint32_t)reader_number(reader, offset, 4))
#define reader_u64(reader, offset) reader_number(reader, offset, 8)

/* The string must end inside the bytes. */
static inline const char *reader_string(struct reader *reader, uint64_t offset)
{
    const uint8_t *start = reader_at(reader, offset, 1);
    if (start && memchr(start, '\0', reader->size - offset))
        return (const char *)start;

    reader->bad = true;
    return "";
}

static inline bool reader_starts_with(struct reader reader, const char *signature)
{
    const uint8_t *start = reader_at(&reader, 0, strlen(signature));
    return start && memcmp(start, signature, strlen(signature)) == 0;
}

/* At most LENGTH bytes from OFFSET; empty if OFFSET is outside. */
static inline struct reader reader_slice(struct reader reader, uint64_t offset, uint64_t length)
{
    if (!reader.data || offset > reader.size)
        return (struct reader){0};

    if (length > reader.size - offset)
        length = reader.size - offset;
    return (struct reader){.data = reader.data + offset, .size = length};
}

static inline const uint8_t *reader_first_match(struct reader bytes, const uint8_t *needle, size_t length)
{
    if (!bytes.data || bytes.size < length)
        return NULL;
    if (length > sizeof(uint32_t))
        return memmem(bytes.data, bytes.size, needle, length);

    /* memmem advances by at most a needle's length at a time, so memchr finds a short one much faster. */
    const uint8_t *end = bytes.data + (bytes.size - length + 1);
    for (const uint8_t *at = bytes.data;; at++) {
        at = memchr(at, *needle, (size_t)(end - at));
        if (!at || memcmp(at, needle, length) == 0)
            return at;
    }
}

/* Moves *OFFSET to just after the next NEEDLE, which is not empty. */
static inline bool reader_find(struct reader reader, uint64_t *offset, const void *needle, size_t length)
{
    const uint8_t *match = reader_first_match(reader_slice(reader, *offset, UINT64_MAX), needle, length);
    if (!match)
        return false;

    *offset = (uint64_t)(match - reader.data) + length;
    return true;
}
