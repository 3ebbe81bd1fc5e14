/* This is a search of the text, since a YAML parser gives up at the first error. Where `mode` stands several
 * times, the least nested one counts, and of those the last. */
#include "request/mode_search.h"

#include "request/values.h"

#include <ctype.h>

#define KEY "mode"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { MAX_VALUE_LENGTH = sizeof "enforce" - 1 };

/* Lower-case ASCII without comments. Dropping NULs turns UTF-16 into the same, and bytes beyond ASCII, such
 * as a byte-order mark or a curly quote, are dropped too. */
static const char *plain_text(const char *text, size_t length)
{
    char *plain = arena_alloc(length + 1);
    char *end = plain;
    bool in_comment = false;

    for (size_t i = 0; i < length; i++) {
        int byte = (unsigned char)text[i];
        if (byte == '\r' || byte == '\n') {
            byte = '\n';
            in_comment = false;
        }
        if (byte == '#' && (end == plain || isspace((unsigned char)end[-1])))
            in_comment = true;

        if (byte && isascii(byte) && !in_comment)
            *end++ = (char)tolower(byte);
    }
    return plain;
}

/* The mode that follows a key, as in `: warn`, `": "warn"` or `=warn`. */
static bool read_value(const char *after_key, enum mode *mode)
{
    const char *separator = after_key + strspn(after_key, "\"' \t");
    if (*separator != ':' && *separator != '=')
        return false;

    const char *value = separator + 1 + strspn(separator + 1, "\"' \t\n");
    size_t length = strspn(value, LETTERS "_-");
    return length <= MAX_VALUE_LENGTH && mode_parse(text_slice(value, length), mode, &(struct error){0});
}

struct cursor {
    size_t indentation; /* of the current line */
    size_t braces;      /* that are open on it */
    bool starts_key;

    /* A label may be called `mode` too. */
    bool is_in_labels;
    size_t labels_indentation;
    size_t labels_braces;
};

static void start_line(struct cursor *cursor, const char *line)
{
    cursor->indentation = strspn(line, " \t");
    cursor->braces = 0;
    cursor->starts_key = true;

    bool is_blank = line[cursor->indentation] == '\n';
    if (!is_blank && cursor->indentation <= cursor->labels_indentation)
        cursor->is_in_labels = false;
}

static void pass_character(struct cursor *cursor, const char *at)
{
    if (cursor->starts_key && text_starts_with(at, "labels")) {
        cursor->is_in_labels = true;
        cursor->labels_indentation = cursor->indentation;
        cursor->labels_braces = cursor->braces;
    }

    if (*at == '{')
        cursor->braces++;
    if (*at == '}' && cursor->braces > 0) {
        cursor->braces--;
        if (cursor->braces <= cursor->labels_braces)
            cursor->is_in_labels = false;
    }

    cursor->starts_key = strchr(" \t\"'{,", *at) != NULL;
    if (*at == '\n')
        start_line(cursor, at + 1);
}

void mode_search(const char *text, size_t length, enum mode *mode)
{
    const char *plain = plain_text(text, length);
    size_t least_nesting = SIZE_MAX;
    struct cursor cursor = {0};
    start_line(&cursor, plain);

    for (const char *at = plain; *at; at++) {
        size_t nesting = cursor.indentation + cursor.braces;
        bool is_key = *at == *KEY && cursor.starts_key && !cursor.is_in_labels && text_starts_with(at, KEY);

        if (is_key && nesting <= least_nesting && read_value(at + strlen(KEY), mode))
            least_nesting = nesting;
        pass_character(&cursor, at);
    }
}
