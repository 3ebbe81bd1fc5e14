/* Hides the values of variables in captured text, which goes on to reports, termination messages and other
 * nodes. With DB_URL=postgres://app:s3cr3t-pw@db/x:
 *
 *     cannot parse postgres://app:s3cr3t-pw@db/x   becomes   cannot parse $DB_URL
 *     wrong password 's3cr3t-pw'                   becomes   wrong password '$DB_URL'
 *
 * Paths and very short values stay, since a traceback is unreadable without them. */
#include "live/rehearsal/rehearsal.h"

#include "base/files.h"

#include <ctype.h>

enum {
    MIN_VALUE_LENGTH = 6,
    MIN_PART_LENGTH = 8,
    /* Messages are cut short, so this much of the start of a value is hidden too. */
    MIN_PREFIX_LENGTH = 12,
};

struct masked_text {
    const char *text;
    const char *variable;
};

struct mask {
    VEC(struct masked_text) by_first_byte[UINT8_MAX + 1];
};

/* A message may quote one line, word or field of a value, and Python's repr() alters what lies between. */
static const char part_separators[] = " \t\r\n\\'\",;:@=&";

/* A key in base64 may start with a slash too, but not with a directory that exists. */
static bool is_path(const char *text)
{
    if (*text != '/')
        return false;
    return file_exists(&own_root, text_format("/%s", text_until(text + 1, "/:")));
}

static void add_text(struct mask *mask, const char *variable, const char *text, size_t min_length)
{
    if (strlen(text) >= min_length && !is_path(text))
        vec_push(&mask->by_first_byte[(uint8_t)*text], (struct masked_text){text, variable});
}

/* The repr() of bytes escapes those too. */
static const char *without_non_ascii(const char *value)
{
    char *plain = text_format("%s", value);

    for (char *byte = plain; *byte; byte++)
        if (!isascii(*byte))
            *byte = ' ';
    return plain;
}

static void add_value(struct mask *mask, const char *variable, const char *value)
{
    add_text(mask, variable, value, MIN_VALUE_LENGTH);

    string_vec parts = text_words(without_non_ascii(value), part_separators);
    vec_each (part, &parts)
        add_text(mask, variable, *part, MIN_PART_LENGTH);

    /* A URL's password or token may be short, and may be any piece of its path. */
    string_vec pieces = text_words(strstr(value, "://") ? value : "", ":/?#@=&");
    vec_each (piece, &pieces)
        add_text(mask, variable, *piece, MIN_VALUE_LENGTH);
}

const struct mask *mask_of(const struct rehearsal_plan *plan)
{
    struct mask *mask = arena_new(struct mask);

    vec_each (entry, &plan->command->environment.entries)
        add_value(mask, text_until(*entry, "="), text_or(text_after(*entry, "="), ""));
    vec_each (step, &plan->steps)
        if (step->kind == STEP_SETTING)
            add_value(mask, step->name, step->value);
    return mask;
}

/* How much of the start of LINE is SECRET, or 0. */
static size_t length_to_hide(const char *line, const char *secret)
{
    size_t length = 0;
    while (secret[length] && secret[length] == line[length])
        length++;

    if (secret[length] && length < MIN_PREFIX_LENGTH)
        return 0;
    return length;
}

const char *mask_apply(const struct mask *mask, const char *line)
{
    struct buffer masked = {0};

    while (*line) {
        size_t longest = 0;
        const char *variable = NULL;
        vec_each (secret, &mask->by_first_byte[(uint8_t)*line]) {
            size_t length = length_to_hide(line, secret->text);
            if (length > longest) {
                longest = length;
                variable = secret->variable;
            }
        }

        if (variable) {
            buffer_format(&masked, "$%s", variable);
            line += longest;
        } else {
            buffer_append(&masked, line++, 1);
        }
    }
    return buffer_text(&masked);
}
