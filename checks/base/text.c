#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

char *text_vformat(const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_alloc(size);
    if (size <= sizeof small)
        memcpy(text, small, size - 1);
    else
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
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

bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

const char *text_after(const char *text, const char *marker)
{
    const char *at = text ? strstr(text, marker) : NULL;
    return at ? at + strlen(marker) : NULL;
}

char *text_until(const char *text, const char *stops)
{
    return text ? text_slice(text, strcspn(text, stops)) : NULL;
}

bool text_is_one_of(const char *word, const char *list)
{
    while (word && *list) {
        size_t length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && !word[length])
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool text_to_number(const char *text, uint64_t *number)
{
    if (!text || !*text)
        return false;
    uint64_t value = 0;
    for (; *text; text++)
        if (!isdigit((unsigned char)*text) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    *number = value;
    return true;
}

int text_to_int(const char *text, int fallback)
{
    uint64_t number;
    return text_to_number(text, &number) && number <= INT_MAX ? (int)number : fallback;
}

static string_vec split(const char *text, const char *separators, bool keep_empty)
{
    string_vec pieces = {0};
    while (text) {
        size_t length = strcspn(text, separators);
        if (length || keep_empty)
            vec_push(&pieces, text_slice(text, length));
        text = text[length] ? text + length + 1 : NULL;
    }
    return pieces;
}

string_vec text_split(const char *text, const char *separators)
{
    return split(text, separators, true);
}

string_vec text_words(const char *text, const char *separators)
{
    return split(text, separators, false);
}

char *text_join(const string_vec *pieces, const char *separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < pieces->count; i++)
        buffer_format(&joined, "%s%s", i ? separator : "", pieces->items[i]);
    return buffer_text(&joined);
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
        buffer->data = buffer->length ? memcpy(larger, buffer->data, buffer->length) : larger;
    }
    memcpy(buffer->data + buffer->length, data, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = text_vformat(format, arguments);
    va_end(arguments);
    buffer_append(buffer, text, strlen(text));
}

char *buffer_text(struct buffer *buffer)
{
    return buffer->data ? buffer->data : arena_alloc(1);
}
