#include "base/escape.h"

enum {
    DELETE = 0x7f,
    FIRST_SURROGATE = 0xd800,
    LAST_SURROGATE = 0xdfff,
    FIRST_SUPPLEMENTARY = 0x10000,
    LAST_CODE_POINT = 0x10ffff,
};

/* Source: Unicode 15's categories Cc, Cf, Zl and Zp, less the Cf signs that have a glyph. */
static const struct {
    uint32_t first;
    uint32_t last;
} unprintable[] = {
    {0x0000, 0x001f},   /* C0 controls */
    {0x007f, 0x009f},   /* delete, C1 controls */
    {0x00ad, 0x00ad},   /* soft hyphen */
    {0x061c, 0x061c},   /* Arabic letter mark */
    {0x180e, 0x180e},   /* Mongolian vowel separator */
    {0x200b, 0x200f},   /* zero-width characters, direction marks */
    {0x2028, 0x202e},   /* line and paragraph separators, embeddings, overrides */
    {0x2060, 0x206f},   /* word joiner, invisible operators, isolates */
    {0xfeff, 0xfeff},   /* byte order mark */
    {0xfff9, 0xfffb},   /* annotation marks */
    {0xfffe, 0xffff},   /* not characters; XML forbids them */
    {0x13430, 0x1343f}, /* hieroglyph format controls */
    {0x1bca0, 0x1bca3}, /* shorthand format controls */
    {0x1d173, 0x1d17a}, /* musical format controls */
    {0xe0001, 0xe007f}, /* tags */
};

struct character {
    uint32_t code;
    size_t length; /* in bytes; 0 where they are not UTF-8 */
};

/* The character at the start of TEXT, by RFC 3629. */
static struct character decode(const char *text)
{
    static const uint32_t smallest_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = FIRST_SUPPLEMENTARY};
    static const struct character invalid = {0};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] <= DELETE)
        return (struct character){.code = bytes[0], .length = 1};

    /* The first byte starts with as many ones as the sequence has bytes. */
    size_t length = 0;
    while (bytes[0] & (0x80U >> length))
        length++;
    if (length < 2 || length >= array_count(smallest_of_length))
        return invalid;

    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3fU);
    }

    bool is_surrogate = code >= FIRST_SURROGATE && code <= LAST_SURROGATE;
    if (code < smallest_of_length[length] || code > LAST_CODE_POINT || is_surrogate)
        return invalid;
    return (struct character){.code = code, .length = length};
}

static bool is_printable(uint32_t code)
{
    array_each (range, unprintable) {
        if (code < range->first)
            return true;
        if (code <= range->last)
            return false;
    }
    return true;
}

enum allowed { ANY_CHARACTER, PRINTABLE_CHARACTERS };

static const char *escape_bytes(const char *text, enum allowed allowed)
{
    struct buffer out = {0};
    while (*text) {
        struct character character = decode(text);
        if (character.length && (allowed == ANY_CHARACTER || is_printable(character.code))) {
            buffer_append(&out, text, character.length);
            text += character.length;
        } else {
            buffer_format(&out, "\\x%02x", (unsigned char)*text);
            text++;
        }
    }
    return buffer_text(&out);
}

const char *escape_printable(const char *text)
{
    return escape_bytes(text, PRINTABLE_CHARACTERS);
}

const char *escape_utf8(const char *text)
{
    return escape_bytes(text, ANY_CHARACTER);
}

const char *escape_xml(const char *text)
{
    struct buffer out = {0};
    for (const char *c = escape_printable(text); *c; c++) {
        if (strchr("<>&\"'", *c))
            buffer_format(&out, "&#%d;", *c);
        else
            buffer_append(&out, c, 1);
    }
    return buffer_text(&out);
}

const char *escape_shell(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (*text && text_consists_of(text, plain))
        return text;

    return text_format("'%s'", text_replace(text, "'", "'\\''"));
}
