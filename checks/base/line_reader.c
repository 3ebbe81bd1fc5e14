#include "base/line_reader.h"

#include "base/quantity.h"
#include "base/user_file.h"

#include <errno.h>

/* A colour code is ESC, `[`, parameters, and a final byte from `@` to `~` (ECMA-48, 5.4). */
enum escape_state { IN_TEXT, AFTER_ESCAPE, IN_PARAMETERS };

struct position {
    size_t number;
    size_t length;
    enum escape_state escape;
};

static void end_piece(const struct line_reader *reader, struct position *at)
{
    reader->line[at->length] = '\0';
    if (at->length)
        reader->take_line(reader->context, reader->line, at->number);
    at->length = 0;
}

static bool is_part_of_colour_code(struct position *at, char byte)
{
    enum escape_state before = at->escape;
    at->escape = IN_TEXT;

    if (byte == '\033') {
        at->escape = AFTER_ESCAPE;
        return true;
    }
    if (before == AFTER_ESCAPE && byte == '[') {
        at->escape = IN_PARAMETERS;
        return true;
    }
    if (before != IN_PARAMETERS || byte < ' ')
        return false;

    if (byte < '@')
        at->escape = IN_PARAMETERS;
    return true;
}

static void take_byte(const struct line_reader *reader, struct position *at, char byte)
{
    if (byte == '\0' || is_part_of_colour_code(at, byte))
        return;

    if (byte == '\n' || byte == '\r') {
        end_piece(reader, at);
        if (byte == '\n')
            at->number++;
        return;
    }

    /* A log that was copied from a web page has no-break spaces. */
    if (at->length && reader->line[at->length - 1] == NO_BREAK_SPACE[0] && byte == NO_BREAK_SPACE[1]) {
        reader->line[at->length - 1] = ' ';
        return;
    }

    if (at->length == reader->max_length)
        end_piece(reader, at);
    reader->line[at->length] = byte;
    at->length++;
}

/* Rotated logs are often compressed, and would pass for logs with nothing in them. */
static bool is_compressed(const char *start, size_t size)
{
    static const char *const signatures[] = {"\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\3757zXZ", "PK\x03\x04"};

    array_each (signature, signatures)
        if (size >= strlen(*signature) && memcmp(start, *signature, strlen(*signature)) == 0)
            return true;
    return false;
}

/* Returns NULL, or why the file could not be read. */
static const char *read_lines(const struct line_reader *reader, FILE *file)
{
    struct position at = {.number = 1};
    char block[64 * KIB];

    for (size_t blocks = 0; !feof(file); blocks++) {
        size_t got = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return strerror(errno);
        if (blocks == 0 && is_compressed(block, got))
            return "it is compressed; unpack it into a pipe, and give - as the file";

        for (size_t i = 0; i < got; i++)
            take_byte(reader, &at, block[i]);
    }

    end_piece(reader, &at);
    return NULL;
}

bool line_reader_read(struct line_reader *reader, const char *path, struct error *error)
{
    FILE *file = user_text_open(path);
    if (!file)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));

    if (!reader->line)
        reader->line = arena_alloc(reader->max_length + 1);
    const char *failure = read_lines(reader, file);
    (void)fclose(file);

    if (failure)
        return error_set(error, "cannot read %s: %s", path, failure);
    return true;
}
