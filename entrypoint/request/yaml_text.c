#include "request/yaml_text.h"

struct encoding {
    const char *byte_order_mark;
    size_t first; /* the offset of the first character's low byte */
    size_t width;
};

static struct encoding encoding_of(const char *text, size_t length)
{
    static const struct encoding marked[] = {
        {.byte_order_mark = "\xff\xfe", .first = 2, .width = 2},
        {.byte_order_mark = "\xfe\xff", .first = 3, .width = 2},
        {.byte_order_mark = "\xef\xbb\xbf", .first = 3, .width = 1},
    };

    array_each (encoding, marked) {
        size_t mark_length = strlen(encoding->byte_order_mark);
        if (length >= mark_length && memcmp(text, encoding->byte_order_mark, mark_length) == 0)
            return *encoding;
    }
    return (struct encoding){.width = 1};
}

const char *yaml_source_line(const char *text, size_t length, size_t line)
{
    struct encoding encoding = encoding_of(text, length);
    struct buffer out = {0};
    size_t current = 1;

    for (size_t at = encoding.first; at < length && current <= line; at += encoding.width) {
        size_t next = at + encoding.width;
        if (text[at] == '\r' && next < length && text[next] == '\n')
            continue;

        if (text[at] == '\r' || text[at] == '\n')
            current++;
        else if (current == line)
            buffer_append(&out, text[at] ? &text[at] : "?", 1);
    }
    return buffer_text(&out);
}

struct position yaml_position_at(const char *text, size_t length, size_t offset)
{
    struct position position = {.line = 1, .column = 1};

    for (size_t at = 0; at < offset && at < length; at++) {
        position.column++;
        if (text[at] == '\n')
            position = (struct position){.line = position.line + 1, .column = 1};
    }
    return position;
}

static struct yaml_failure slip_at(size_t line, size_t offset, const char *message)
{
    return (struct yaml_failure){.message = message, .position = {.line = line, .column = offset + 1}};
}

/* The > or ! that starts a value and is outside quotes and comments, or NULL. */
static const char *find_bare_comparison(const char *line)
{
    const char *comparison = line + strcspn(line, ">!\"'#");
    if (!*comparison || !strchr(">!", *comparison) || comparison == line)
        return NULL;
    return strchr(" \t[,", comparison[-1]) ? comparison : NULL;
}

struct yaml_failure yaml_find_slip(const char *text, size_t length, struct position position)
{
    /* A key that a no-break space follows is no key, and the parser notices only on the next line. */
    const size_t suspects[] = {position.line, position.line - 1};
    array_each (number, suspects) {
        const char *suspect = yaml_source_line(text, length, *number);
        const char *space = strstr(suspect, NO_BREAK_SPACE);
        if (space)
            return slip_at(*number, (size_t)(space - suspect),
                           "this is a no-break space, as pasted from a web page; type a plain one");
    }

    const char *line = yaml_source_line(text, length, position.line);
    if (text_starts_with(line, "```"))
        return slip_at(position.line, 0, "this is a Markdown fence; remove it");

    size_t indentation = strspn(line, " ");
    if (line[indentation] == '\t')
        return slip_at(position.line, indentation,
                       "this line is indented with a tab; YAML allows only spaces");

    const char *comparison = find_bare_comparison(line);
    if (!comparison)
        return (struct yaml_failure){0};

    const char *value = text_trim(text_until(comparison, "#}]"));
    return slip_at(
        position.line, (size_t)(comparison - line),
        text_format("YAML reads a bare `%c` as something else; quote it: \"%s\"", *comparison, value));
}
