#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

char *text_vformat(const char *format, va_list arguments)
{
    /* Most texts are short, and need only this first attempt. */
    char attempt[256];
    va_list first_pass;
    va_copy(first_pass, arguments);
    int result = vsnprintf(attempt, sizeof attempt, format, first_pass);
    va_end(first_pass);

    size_t length = (size_t)MAX(result, 0);
    if (length < sizeof attempt)
        return text_slice(attempt, length);

    char *text = arena_alloc(length + 1);
    (void)vsnprintf(text, length + 1, format, arguments);
    return text;
}

char *text_format(const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    return text;
}

char *text_slice(const char *text, size_t length)
{
    return memcpy(arena_alloc(length + 1), text, length);
}

char *text_trim(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;

    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return text_slice(text, length);
}

char *text_lower(const char *text)
{
    char *lower = text_slice(text, strlen(text));
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

const char *text_replace(const char *text, const char *old, const char *replacement)
{
    struct buffer result = {0};
    for (const char *at = strstr(text, old); at; at = strstr(text, old)) {
        buffer_format(&result, "%.*s%s", (int)(at - text), text, replacement);
        text = at + strlen(old);
    }

    buffer_append(&result, text, strlen(text));
    return buffer_text(&result);
}

const char *text_count(size_t count, const char *noun)
{
    if (count == 1)
        return text_format("1 %s", noun);
    return text_format("%zu %ss", count, noun);
}

const char *text_or(const char *text, const char *fallback)
{
    if (!text)
        return fallback;
    return text;
}

bool text_equal(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    if (!text)
        return false;

    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_consists_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

const char *text_after(const char *text, const char *marker)
{
    if (!text)
        return NULL;

    const char *at = strstr(text, marker);
    if (!at)
        return NULL;
    return at + strlen(marker);
}

char *text_until(const char *text, const char *stops)
{
    if (!text)
        return NULL;
    return text_slice(text, strcspn(text, stops));
}

bool text_matches(const char *word, const char *globs)
{
    string_vec patterns = text_words(globs, " ");
    vec_each (pattern, &patterns)
        if (fnmatch(*pattern, word, 0) == 0)
            return true;
    return false;
}

bool text_is_one_of(const char *word, const char *list)
{
    if (!word)
        return false;

    while (*list) {
        size_t length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && word[length] == '\0')
            return true;

        list += length;
        if (*list == ' ')
            list++;
    }
    return false;
}

bool text_to_number(const char *text, uint64_t *number)
{
    if (!text || !*text || !text_consists_of(text, "0123456789"))
        return false;

    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (errno == ERANGE)
        return false;

    *number = value;
    return true;
}

int text_to_int(const char *text, int fallback)
{
    uint64_t number;
    if (!text_to_number(text, &number) || number > INT_MAX)
        return fallback;
    return (int)number;
}

enum empty_pieces { KEEP_EMPTY, DROP_EMPTY };

static string_vec split(const char *text, const char *separators, enum empty_pieces empty_pieces)
{
    string_vec pieces = {0};
    if (!text)
        return pieces;

    for (;;) {
        size_t length = strcspn(text, separators);
        if (length || empty_pieces == KEEP_EMPTY)
            vec_push(&pieces, text_slice(text, length));

        if (text[length] == '\0')
            return pieces;
        text += length + 1;
    }
}

string_vec text_split(const char *text, const char *separators)
{
    return split(text, separators, KEEP_EMPTY);
}

string_vec text_words(const char *text, const char *separators)
{
    return split(text, separators, DROP_EMPTY);
}

char *text_join(const string_vec *pieces, const char *separator)
{
    struct buffer joined = {0};
    vec_each (piece, pieces) {
        if (piece != pieces->items)
            buffer_append(&joined, separator, strlen(separator));
        buffer_format(&joined, "%s", *piece);
    }
    return buffer_text(&joined);
}

string_vec words_from(string_vec words, size_t first)
{
    if (first >= words.count)
        return (string_vec){0};
    return (string_vec){.items = words.items + first, .count = words.count - first};
}

string_vec words_of(const char *word)
{
    return (string_vec){.items = arena_copy(&word, sizeof word), .count = 1};
}

string_vec words_concat(string_vec first, string_vec second)
{
    string_vec all = words_from(first, 0);
    vec_append(&all, &second);
    return all;
}

const char *word_at(string_vec words, size_t index)
{
    if (index >= words.count)
        return NULL;
    return words.items[index];
}

bool strings_contain(const string_vec *strings, const char *text)
{
    vec_each (string, strings)
        if (text_equal(*string, text))
            return true;
    return false;
}

void strings_add_once(string_vec *strings, const char *text)
{
    if (!strings_contain(strings, text))
        vec_push(strings, text);
}

static int compare_strings(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(string_vec *strings)
{
    if (strings->count)
        qsort(strings->items, strings->count, sizeof *strings->items, compare_strings);
}

void buffer_append(struct buffer *buffer, const char *data, size_t length)
{
    if (length >= buffer->capacity - buffer->length) {
        buffer->capacity = (buffer->length + length) * 2 + 32;
        char *larger = arena_alloc(buffer->capacity);
        if (buffer->length)
            memcpy(larger, buffer->data, buffer->length);
        buffer->data = larger;
    }

    memcpy(buffer->data + buffer->length, data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    const char *text;
    FORMAT_INTO(text, format);
    buffer_append(buffer, text, strlen(text));
}

char *buffer_text(struct buffer *buffer)
{
    if (!buffer->data)
        return arena_alloc(1);
    return buffer->data;
}
