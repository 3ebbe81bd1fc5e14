#include "base/escape.h"

/* The length of the UTF-8 sequence at TEXT, or 0 if it is not one (RFC 3629). */
static size_t decode(const unsigned char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *text < 0x80   ? 1
                    : *text < 0xc0 ? 0
                    : *text < 0xe0 ? 2
                    : *text < 0xf0 ? 3
                    : *text < 0xf8 ? 4
                                   : 0;
    *code = length == 1 ? *text : *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    /* XML forbids the last two. */
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff;
}

static const char *escape_bytes(const char *text, bool controls_too)
{
    struct buffer out = {0};
    while (*text) {
        uint32_t code;
        size_t length = decode((const unsigned char *)text, &code);
        if (!length || (controls_too && is_control(code))) {
            buffer_format(&out, "\\x%02x", (unsigned char)*text++);
        } else {
            buffer_append(&out, text, length);
            text += length;
        }
    }
    return buffer_text(&out);
}

const char *escape_printable(const char *text)
{
    return escape_bytes(text, true);
}

const char *escape_utf8(const char *text)
{
    return escape_bytes(text, false);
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
    if (*text && !text[strspn(text, plain)])
        return text;
    string_vec between_quotes = text_split(text, "'");
    return text_format("'%s'", text_join(&between_quotes, "'\\''"));
}
